// Compiles the library's own kernels, loads them and keeps them.
#include "infiniop/devices/nvidia/loader.h"

#include "common/environment.h"
#include "common/immortal.h"
#include "common/nvidia/context.h"
#include "infiniop/core/memo.h"
#include "infiniop/devices/jit/sources.h"
#include "infiniop/devices/nvidia/ahead.h"
#include "infiniop/devices/nvidia/compiler.h"
#include "infiniop/devices/nvidia/nvrtc.h"

#include <array>
#include <future>
#include <limits>
#include <sstream>

namespace infini::nvidia {
namespace {

int precisionOf(Dtype dtype) {
    switch (dtype) {
    case kBF16: return 8;
    case kF16: return 11;
    case kF64: return 53;
    default: return 24;
    }
}

// It owns all that it reads, so that it can be built later and on another thread.
struct KernelSource {
    KernelSource(const ModuleSpec &spec, std::string kernel, int architecture)
        : text(fmt::format("#include \"{}\"\n", spec.file)),
          kernel(std::move(kernel)), options{"--std=c++17", "--device-as-default-execution-space",
                                             fmt::format("-DINFINI_RESULT_BITS={}", precisionOf(spec.result)),
                                             fmt::format("--gpu-architecture=sm_{}{}", nvrtc(architecture).target,
                                                         spec.architectureSpecific ? "a" : "")},
          architecture(architecture) {
        if (!spec.formula.empty()) text += fmt::format("namespace infini {{\n#include \"{}\"\n}}\n", spec.formula);
        text += spec.generated + "using namespace infini;\n";
        std::istringstream further{std::string(environment("INFINI_NVRTC_OPTIONS"))};
        for (std::string option; further >> option;) options.push_back(option);
    }

    Binary built() const {
        return build({.source = {"module.cu", text},
                      .headers = jit::embeddedIncludesOf(text),
                      .options = options,
                      .kernels = {kernel},
                      .architecture = architecture});
    }

    std::string text, kernel;
    std::vector<std::string> options;
    int architecture;
};

// Unbounded: a captured graph may use a kernel at any later time.
Memo<std::string, Kernel> &loadedKernels() {
    static auto &kernels = immortal<Memo<std::string, Kernel>>(std::numeric_limits<size_t>::max());
    return kernels;
}

// They wait here to be loaded. A create that needs one that is being compiled ahead waits for that.
Memo<std::string, Binary> &builtKernels() {
    static auto &binaries = immortal<Memo<std::string, Binary>>(1024);
    return binaries;
}

std::shared_ptr<const Binary> binaryOf(const std::string &key, const KernelSource &source) {
    return builtKernels().get(key, [&] { return std::make_shared<Binary>(source.built()); });
}

// All that building and loading read, apart from the kernel's name. Every create needs it, so nothing is formatted.
std::string keyOf(const Device &device, const ModuleSpec &spec) {
    const Traits &traits = device.traits;
    const std::array<int, 6> numbers{device.offline ? -traits.architecture : device.id,
                                     traits.sharedBytesPerBlock,
                                     traits.dependentLaunch ? 1 : 0,
                                     traits.largestCluster,
                                     spec.result,
                                     spec.architectureSpecific ? 1 : 0};
    std::string key;
    key.reserve(256 + spec.generated.size());
    key.append(reinterpret_cast<const char *>(numbers.data()), sizeof(numbers));
    for (const std::string_view text :
         {spec.file, spec.formula, environment("INFINI_NVRTC_OPTIONS"), std::string_view(spec.generated)})
        key.append(text).push_back('\0');
    return key;
}

// Loads into the context now, so that the first launch does no hidden work, even under graph capture.
cuda::Function loadFunction(const Binary &binary, cuda::Context context, const Traits &traits) {
    const cuda::ScopedContext driver(context);
    const cuda::RelaxedCapture relaxed;
    cuda::Module module = nullptr;
    cuda::Function function = nullptr;
    cuda::check(driver->moduleLoadData(&module, binary.image.data()), "load a compiled kernel");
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
    if (traits.largestCluster > 1)
        cuda::check(driver.funcSetAttribute(function, cuda::kFunctionLargeClusters, 1), "allow large clusters");
    return dynamicBytes;
}

std::vector<KernelBuild> missingKernels(const Device &device, const ModuleSpec &spec) {
    const std::string prefix = keyOf(device, spec);
    std::vector<KernelBuild> missing;
    for (const std::string &kernel : spec.kernels) {
        const std::string key = prefix + kernel;
        if (loadedKernels().find(key) || builtKernels().find(key)) continue;
        missing.push_back(
            {key, [key, source = KernelSource(spec, kernel, device.traits.architecture)] { binaryOf(key, source); }});
    }
    return missing;
}

std::vector<Kernel> Device::load(const ModuleSpec &spec) const {
    const std::string prefix = keyOf(*this, spec);
    const auto obtain = [&](size_t i) {
        const std::string key = prefix + spec.kernels[i];
        return *loadedKernels().get(key, [&] {
            const auto binary = binaryOf(key, {spec, spec.kernels[i], traits.architecture});
            if (offline) return std::make_shared<Kernel>();
            return std::make_shared<Kernel>(loadFunction(*binary, context, traits), context, traits.dependentLaunch);
        });
    };

    std::vector<Kernel> kernels(spec.kernels.size());
    std::vector<std::future<void>> missing;
    for (size_t i = 0; i < kernels.size(); ++i) {
        if (const auto known = loadedKernels().find(prefix + spec.kernels[i])) {
            kernels[i] = *known;
        } else {
            compileAhead(*this);
            // The first is left to this thread; any others get their own, so that they compile at the same time.
            missing.push_back(std::async(missing.empty() ? std::launch::deferred : std::launch::async,
                                         [&, i] { kernels[i] = obtain(i); }));
        }
    }
    for (std::future<void> &kernel : missing) kernel.get();
    return kernels;
}

} // namespace infini::nvidia
