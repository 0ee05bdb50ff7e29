#include "infiniop/devices/nvidia/device.h"

#include "common/environment.h"
#include "common/immortal.h"
#include "common/nvidia/context.h"
#include "infiniop/core/memo.h"
#include "infiniop/devices/nvidia/compiler.h"
#include "infiniop/devices/nvidia/nvrtc.h"
#include "infiniop/devices/nvidia/sources.h"

#include <array>
#include <future>
#include <limits>
#include <sstream>

namespace infini::nvidia {
namespace {

constexpr int kOldestArchitecture = 80;
constexpr int kFirstWithClusters = 90;
constexpr int kFirstDriverToCaptureDependentLaunch = 12030;

int attributeOf(int ordinal, int attribute) {
    int device = 0;
    int value = 0;
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetAttribute(&value, attribute, device), "query the device");
    return value;
}

// Only 8 blocks are portable. A whole H100 or H200 takes 16, but a partition of one may not.
int largestClusterOf(int architecture, int multiprocessors) {
    return architecture == 90 && multiprocessors >= 132 ? 16 : 8;
}

Traits traitsOf(int ordinal) {
    const int architecture = 10 * attributeOf(ordinal, cuda::kDeviceMajor) + attributeOf(ordinal, cuda::kDeviceMinor);
    const bool modern =
        std::min<int64_t>(architecture, environmentCount("INFINI_NVIDIA_FEATURES", architecture)) >= kFirstWithClusters;
    const bool clusters = modern && attributeOf(ordinal, cuda::kDeviceClusterLaunch) != 0;
    const int multiprocessors = attributeOf(ordinal, cuda::kDeviceMultiprocessors);
    return {.architecture = architecture,
            .multiprocessors = multiprocessors,
            .sharedBytesPerBlock = attributeOf(ordinal, cuda::kDeviceSharedBytesOptIn),
            .largestCluster = clusters ? largestClusterOf(architecture, multiprocessors) : 1,
            .dependentLaunch = modern && cuda::driver().version >= kFirstDriverToCaptureDependentLaunch,
            .l2Bytes = attributeOf(ordinal, cuda::kDeviceL2Bytes),
            .warpgroupProducts = modern && architecture == 90};
}

// Those of the architecture's best-known card.
Traits typicalTraits(int architecture) {
    const bool modern = architecture >= kFirstWithClusters;
    const int dataCentreKibibytes = modern ? 227 : 163;
    const bool dataCentre = architecture == 80 || architecture == 87 || (modern && architecture < 120);
    return {.architecture = architecture,
            .multiprocessors = modern ? 132 : 108,
            .sharedBytesPerBlock = (dataCentre ? dataCentreKibibytes : 99) * 1024,
            .largestCluster = modern ? largestClusterOf(architecture, 132) : 1,
            .dependentLaunch = modern,
            .l2Bytes = (modern ? 50 : 40) << 20,
            .warpgroupProducts = architecture == 90};
}

void requireSupported(int architecture) {
    REQUIRE(architecture >= kOldestArchitecture, kUnsupportedArchitecture, "the device is sm_{}; need sm_{} or later",
            architecture, kOldestArchitecture);
}

int precisionOf(Dtype dtype) {
    switch (dtype) {
    case kBF16: return 8;
    case kF16: return 11;
    case kF64: return 53;
    default: return 24;
    }
}

Binary buildKernel(const ModuleSpec &spec, const std::string &kernel, int architecture) {
    std::string source = fmt::format("#include \"{}\"\n", spec.file);
    if (!spec.formula.empty()) source += fmt::format("namespace infini {{\n#include \"{}\"\n}}\n", spec.formula);
    source += spec.generated + "using namespace infini;\n";
    std::vector<std::string> options{
        "--std=c++17", "--device-as-default-execution-space",
        fmt::format("-DINFINI_RESULT_BITS={}", precisionOf(spec.result)),
        fmt::format("--gpu-architecture=sm_{}{}", architecture, spec.architectureSpecific ? "a" : "")};
    std::istringstream further{std::string(environment("INFINI_NVRTC_OPTIONS"))};
    for (std::string option; further >> option;) options.push_back(option);
    return build({.source = {"module.cu", source},
                  .headers = embeddedIncludesOf(source),
                  .options = options,
                  .kernels = {kernel},
                  .architecture = architecture});
}

// Loads into the context now, so that the first launch does no hidden work, even under graph capture.
cuda::Function loadFunction(const Binary &binary, cuda::Context context, const Traits &traits) {
    const cuda::ScopedContext driver(context);
    const cuda::RelaxedCapture relaxed;
    cuda::Module module = nullptr;
    cuda::Function function = nullptr;
    cuda::check(driver->moduleLoadData(&module, binary.cubin.data()), "load a compiled kernel");
    cuda::check(driver->moduleGetFunction(&function, module, binary.symbols.at(0).c_str()), "find a compiled kernel");
    liftLimits(function, traits);
    return function;
}

} // namespace

int liftLimits(cuda::Function function, const Traits &traits) {
    const cuda::Driver &driver = cuda::driver();
    int staticBytes = 0;
    cuda::check(driver.funcGetAttribute(&staticBytes, cuda::kFunctionStaticSharedBytes, function), "query a kernel");
    const int dynamicBytes = traits.sharedBytesPerBlock - staticBytes;
    cuda::check(driver.funcSetAttribute(function, cuda::kFunctionMaxDynamicSharedBytes, dynamicBytes),
                "raise a kernel's shared memory limit");
    if (traits.largestCluster > 8)
        cuda::check(driver.funcSetAttribute(function, cuda::kFunctionLargeClusters, 1), "allow large clusters");
    return dynamicBytes;
}

const char *typeName(Dtype dtype) {
    switch (dtype) {
    case kF32: return "float";
    case kF64: return "double";
    default: return toString(dtype); // types.cuh defines the others under their own names.
    }
}

Device::Device(int ordinal)
    : infini::Device(kType, ordinal), context(cuda::primaryContext(ordinal)), traits(traitsOf(ordinal)) {
    requireSupported(traits.architecture);
    nvrtc(); // No operator works without it, so its absence is reported here.
    int device = 0;
    std::array<char, 256> name{};
    cuda::check(cuda::driver().deviceGet(&device, ordinal), "find the device");
    cuda::check(cuda::driver().deviceGetName(name.data(), name.size(), device), "query the device");
    description =
        fmt::format("{} (sm_{}, {} multiprocessors)", name.data(), traits.architecture, traits.multiprocessors);
}

Device::Device(std::string_view architecture) : infini::Device(kType, 0) {
    constexpr std::string_view kPrefix = "sm_";
    const auto number =
        architecture.starts_with(kPrefix) ? parseCount(architecture.substr(kPrefix.size())) : std::nullopt;
    REQUIRE(number && *number < 1000, kBadParam, "architecture is \"{}\"; need a name such as sm_90", architecture);
    traits = typicalTraits(static_cast<int>(*number));
    requireSupported(traits.architecture);
    nvrtc();
    offline = true;
    description = fmt::format("NVIDIA ({}, offline)", architecture);
}

Device::AddressCheck Device::addressCheck() const {
    return [](const void *address) {
        unsigned memoryType = 0; // Stays 0 for memory that the driver does not know.
        int attribute = cuda::kPointerMemoryType;
        void *value = &memoryType;
        cuda::driver().pointerGetAttributes(1, &attribute, &value, reinterpret_cast<cuda::Address>(address));
        return memoryType != 0;
    };
}

std::vector<Kernel> Device::load(const ModuleSpec &spec) const {
    // Unbounded: a captured graph may use a kernel at any later time.
    static auto &loaded = immortal<Memo<std::string, Kernel>>(std::numeric_limits<size_t>::max());
    const std::string prefix = fmt::format("{} {} {} {} {}", offline ? -traits.architecture : id,
                                           traits.dependentLaunch, traits.largestCluster, spec.result, spec.generated);
    const auto obtain = [&](size_t i) {
        return *loaded.get(prefix + spec.kernels[i], [&] {
            const Binary binary = buildKernel(spec, spec.kernels[i], traits.architecture);
            if (offline) return std::make_shared<Kernel>();
            return std::make_shared<Kernel>(loadFunction(binary, context, traits), context, traits.dependentLaunch);
        });
    };

    std::vector<Kernel> kernels(spec.kernels.size());
    std::vector<std::future<void>> missing;
    for (size_t i = 0; i < kernels.size(); ++i) {
        if (const auto known = loaded.find(prefix + spec.kernels[i])) {
            kernels[i] = *known;
        } else { // The first is left to this thread; any others get their own, so that they compile at the same time.
            missing.push_back(std::async(missing.empty() ? std::launch::deferred : std::launch::async,
                                         [&, i] { kernels[i] = obtain(i); }));
        }
    }
    for (std::future<void> &kernel : missing) kernel.get();
    return kernels;
}

} // namespace infini::nvidia
