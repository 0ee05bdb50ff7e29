#include "infiniop/devices/plugin/device.h"

#include "infiniop/core/introspection.h"
#include "infiniop/devices/jit/digest.h"
#include "infiniop/devices/jit/disk_cache.h"

namespace infini::plugin {
namespace {

std::string entryFor(const void *key, size_t size) {
    return jit::digest(fmt::format("plug-in:{}", std::string_view(static_cast<const char *>(key), size)));
}

// The cache is only an optimisation, and no exception may reach a plug-in.
constexpr infiniopKernelCache_t kKernelCache{
    [](const void *key, size_t keySize, void (*take)(void *, const void *, size_t), void *context) {
        std::optional<jit::Binary> found;
        guard("the kernel cache", [&] { found = jit::DiskCache::fromEnvironment().find(entryFor(key, keySize)); });
        if (found) take(context, found->image.data(), found->image.size());
    },
    [](const void *key, size_t keySize, const void *binary, size_t size) {
        guard("the kernel cache", [&] {
            const std::string image(static_cast<const char *>(binary), size);
            jit::DiskCache::fromEnvironment().store(entryFor(key, keySize), {image, {"a plug-in's kernel"}});
        });
    }};

class Checker final : public infini::Device {
public:
    explicit Checker(const infini::Device &device)
        : infini::Device(device.type, device.id, kChecker), device_(device) {}
    AddressCheck addressCheck() const override { return device_.addressCheck(); }

private:
    const infini::Device &device_;
};

// Whether its C functions hand their arguments on as they are, with the tensors first.
bool takesAsGiven(const infiniopOperatorInfo_t &info, const OperatorCall &call) {
    constexpr std::string_view kRestateTheirScalars[] = {
        "All", "AwqMarlinGemm", "DeepseekMoe", "GptqMarlinGemm", "RandomSample", "Sum", "TopK", "Var", "VarMean"};
    if (std::ranges::count(kRestateTheirScalars, std::string_view(info.base)) > 0) return false;
    const size_t tensors = call.tensors.size();
    return info.create.num_parameters == call.values.size() && info.create.parameters[tensors - 1].tensor != nullptr &&
           info.run.parameters[tensors - 1].tensor == &info.tensors[tensors - 1];
}

} // namespace

Device::Device(const Plugin &plugin, int id) : infini::Device(plugin.table.type, id, kAnyPlugin), table_(plugin.table) {
    checkPlugin(infinirtSetDevice(type, id)); // It is current already, but may have failed to open.
    const char *text = nullptr;
    checkPlugin(table_.open_device(id, &text));
    description = text != nullptr ? text : toString(type);
    faults = &plugin.faults[id];
    for (const char *const *name = table_.operators; name != nullptr && *name != nullptr; ++name) {
        const infiniopOperatorInfo_t *info = nullptr; // A later version may have more operators.
        if (const Signature *signature = introspection::findOperator(*name, &info))
            operators_.emplace_back(signature, info);
    }
}

Device::AddressCheck Device::addressCheck() const {
    return [owns = table_.owns](const void *address) { return owns(address) != 0; };
}

bool Device::wants(infiniopProblemKind_t kind) const {
    if (kind != INFINIOP_PROBLEM_ROWS && kind != INFINIOP_PROBLEM_INT4_GEMM) return true;
    const std::string_view wanted = kind == INFINIOP_PROBLEM_ROWS ? "ROWS" : "INT4_GEMM";
    for (const char *const *name = table_.operators; name != nullptr && *name != nullptr; ++name) {
        if (*name == wanted) return true;
    }
    return false;
}

bool Device::hasBackendFor(std::string_view problem) const {
    const auto *kind = static_cast<const infiniopProblemKind_t *>(Registration::find(kOptionalKinds, problem));
    return kind != nullptr ? wants(*kind) : Registration::find(kAnyPlugin, problem) != nullptr;
}

bool Device::takesOperator(std::string_view name) const {
    return std::ranges::any_of(operators_, [&](const auto &entry) { return entry.second->name == name; });
}

std::optional<Plan<KernelArgs>> Device::offer(infiniopProblem_t problem, std::span<const Tensor> tensors) const {
    if (!wants(problem.kind)) return {};
    std::vector<infiniopPluginTensor_t> described;
    for (const Tensor &tensor : tensors)
        described.push_back({tensor.dtype, tensor.rank(), tensor.shape.data(), tensor.strides.data()});
    problem.num_tensors = described.size();
    problem.tensors = described.data();
    problem.cache = &kKernelCache;

    void *made = nullptr;
    size_t workspace = 0;
    const infiniStatus_t status = table_.create_kernel(id, &problem, &made, &workspace);
    if (status == INFINI_STATUS_NOT_IMPLEMENTED) return {};
    checkPlugin(status);
    const std::shared_ptr<void> kernel(made, table_.destroy_kernel);
    return Plan<KernelArgs>{workspace, [kernel, run = table_.run_kernel](const KernelArgs &args, Context context) {
                                checkPlugin(
                                    run(kernel.get(), args.data, args.scalars, context.workspace, context.stream));
                            }};
}

Plan<KernelArgs> Device::plan(const infiniopProblem_t &problem, std::span<const Tensor> tensors) const {
    std::optional<Plan<KernelArgs>> kernel = offer(problem, tensors);
    REQUIRE(kernel, INFINI_STATUS_NOT_IMPLEMENTED, "the plug-in for {} declines primitive {} in {}", type,
            static_cast<int>(problem.kind), tensors.front().dtype);
    return *std::move(kernel);
}

std::optional<Plan<ArgumentValues>> Device::planOperator(const OperatorCall &call) const {
    const auto offered = std::ranges::find_if(operators_, [&](const auto &entry) {
        return entry.first == &call.signature && takesAsGiven(*entry.second, call);
    });
    if (offered == operators_.end() || (call.tensors[0] != nullptr && call.tensors[0]->empty())) return {};
    call.plan(Checker(*this));

    const infiniopOperatorInfo_t &info = *offered->second;
    const size_t count = call.tensors.size();
    std::vector<Tensor> tensors;
    for (const Tensor *tensor : call.tensors)
        tensors.push_back(tensor != nullptr ? *tensor : Tensor{INFINI_DTYPE_INVALID});
    const auto kernel = offer({.kind = INFINIOP_PROBLEM_OPERATOR,
                               .num_scalars = info.run.num_parameters - count,
                               .name = info.name,
                               .num_settings = call.values.size() - count,
                               .settings = call.values.data() + count},
                              tensors);
    if (!kernel) return {};
    return Plan<ArgumentValues>{kernel->workspace,
                                [run = kernel->run, count, &info](const ArgumentValues &values, Context context) {
                                    REQUIRE(values.size() == info.run.num_parameters, INFINI_STATUS_NOT_IMPLEMENTED,
                                            "a plug-in cannot take over {}", info.name);
                                    std::array<void *, Signature::kMaxTensors> data{};
                                    for (size_t i = 0; i < count; ++i) data[i] = const_cast<void *>(values[i].pointer);
                                    run({data.data(), values.data() + count}, context);
                                }};
}

} // namespace infini::plugin
