// Loads users' modules, and finds and describes their kernels.
#include "infiniop/devices/nvidia/raw/module.h"

#include "common/nvidia/capture.h"
#include "common/nvidia/context.h"
#include "infiniop/devices/nvidia/raw/cubin.h"
#include "infiniop/devices/nvidia/raw/source.h"

#include <array>

using namespace infini;

namespace {

// `image` ends in a zero byte.
std::shared_ptr<CUmod_st> load(cuda::Context context, const std::string &image) {
    const cuda::ScopedContext driver(context);
    const cuda::RelaxedCapture relaxed;
    std::array<char, 8192> log{};
    int options[] = {cuda::kJitErrorLog, cuda::kJitErrorLogBytes};
    void *values[] = {log.data(), reinterpret_cast<void *>(log.size() - 1)}; // NOLINT(performance-no-int-to-ptr)
    cuda::Module module = nullptr;
    const cuda::Result result = driver->moduleLoadDataEx(&module, image.data(), 2, options, values);
    REQUIRE(result == cuda::kSuccess, kBadParam, "the driver refuses the module: {}\n{}", cuda::describe(result),
            log.data());
    return {module, [context](cuda::Module loaded) {
                guard("unloading a module", [&] {
                    const cuda::RelaxedCapture whileCapturing;
                    cuda::ScopedContext(context)->moduleUnload(loaded);
                });
            }};
}

// `imageFor` returns the code for a device, and may add declarations to the module.
template <class ImageFor>
infiniStatus_t createModule(infiniopHandle_t handle, infiniopModule_t *module_ptr, const ImageFor &imageFor) {
    return guard("module", [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(module_ptr);
        REQUIRE(handle->type == nvidia::Device::kType, kUnsupportedDevice,
                "the handle is for {}; raw kernels need NVIDIA", handle->type);
        const auto &device = static_cast<const nvidia::Device &>(handle->native());
        InfiniopModule module{.context = device.context, .ordinal = device.id, .traits = device.traits};
        const std::string image = imageFor(module);
        cuda::releaseFromDestroyedGraphs();
        if (!device.offline) module.loaded = load(device.context, image);
        *module_ptr = new InfiniopModule(std::move(module));
    });
}

cuda::Function findFunction(const InfiniopModule &module, const std::string &name) {
    const auto declared = module.declared.find(name);
    const std::string &symbol = declared != module.declared.end() ? declared->second.symbol : name;
    cuda::Function function = nullptr;
    const cuda::Result result = cuda::driver().moduleGetFunction(&function, module.loaded.get(), symbol.c_str());
    if (result == cuda::kErrorNotFound || name.empty()) {
        std::string listed;
        for (const auto &[expression, declaration] : module.declared) {
            if (declaration.symbol != expression) listed += fmt::format("\n  {}", expression);
        }
        fail(kBadParam,
             "the module has no kernel \"{}\"; a kernel must be extern \"C\", or one of its name expressions{}", name,
             listed);
    }
    cuda::check(result, "find the kernel");
    return function;
}

std::vector<size_t> parameterBytesOf(cuda::Function function) {
    const cuda::Driver &driver = cuda::driver();
    REQUIRE(driver.funcGetParamInfo != nullptr, kUnsupportedArchitecture,
            "raw kernels need a driver for CUDA 12.4 or later, to check their arguments");
    std::vector<size_t> sizes;
    for (size_t offset = 0, size = 0;
         driver.funcGetParamInfo(function, sizes.size(), &offset, &size) == cuda::kSuccess;)
        sizes.push_back(size);
    return sizes;
}

void requireParameter(const InfiniopKernel &kernel, size_t index) {
    REQUIRE(index < kernel.parameterBytes.size(), kBadParam, "index is {}, but {} has {} parameters", index,
            kernel.name, kernel.parameterBytes.size());
}

size_t attributeOf(const InfiniopKernel &kernel, int attribute) {
    int value = 0;
    cuda::check(cuda::ScopedContext(kernel.module.context)->funcGetAttribute(&value, attribute, kernel.function),
                "query the kernel");
    return value;
}

} // namespace

infiniStatus_t infiniopCreateModuleFromSource(infiniopHandle_t handle, infiniopModule_t *module_ptr,
                                              const infiniopModuleSource_t *source) {
    return createModule(handle, module_ptr, [&](InfiniopModule &module) {
        REQUIRE_NOT_NULL(source);
        raw::Compiled compiled = raw::compile(*source, module.traits.architecture);
        module.declared = std::move(compiled.kernels);
        return std::move(compiled.cubin);
    });
}

infiniStatus_t infiniopCreateModuleFromPtx(infiniopHandle_t handle, infiniopModule_t *module_ptr, const char *ptx) {
    return createModule(handle, module_ptr, [&](InfiniopModule & /*module*/) {
        std::string text = raw::cleanText(ptx, "the PTX");
        REQUIRE(text.find(".version") != std::string::npos, kBadParam, "this is not PTX: it has no .version directive");
        // The assembler refuses any other byte, even in a comment.
        for (char &byte : text) byte = (byte & 0x80) != 0 ? '?' : byte;
        return text;
    });
}

infiniStatus_t infiniopCreateModuleFromCubin(infiniopHandle_t handle, infiniopModule_t *module_ptr, const void *cubin,
                                             size_t size) {
    return createModule(handle, module_ptr, [&](InfiniopModule & /*module*/) {
        REQUIRE_NOT_NULL(cubin);
        std::string image(static_cast<const char *>(cubin), size);
        raw::requireWholeCubin(image);
        return image;
    });
}

infiniStatus_t infiniopDestroyModule(infiniopModule_t module) {
    delete module;
    return INFINI_STATUS_SUCCESS;
}

infiniStatus_t infiniopCreateKernel(infiniopModule_t module, infiniopKernel_t *kernel_ptr, const char *name) {
    return guard("kernel", [&] {
        REQUIRE_NOT_NULL(module);
        REQUIRE_NOT_NULL(kernel_ptr);
        REQUIRE_NOT_NULL(name);
        REQUIRE(module->loaded, kDeviceNotFound, "the module was created on an offline handle, which cannot load it");
        const cuda::ScopedContext current(module->context);
        const cuda::RelaxedCapture relaxed;
        InfiniopKernel kernel{*module, name, findFunction(*module, name)};
        kernel.parameterBytes = parameterBytesOf(kernel.function);
        if (const auto declared = module->declared.find(name); declared != module->declared.end())
            kernel.signature = declared->second.signature;
        kernel.maxThreads = attributeOf(kernel, cuda::kFunctionMaxThreads);
        kernel.maxSharedBytes = nvidia::liftLimits(kernel.function, module->traits);
        *kernel_ptr = new InfiniopKernel(std::move(kernel));
    });
}

infiniStatus_t infiniopDestroyKernel(infiniopKernel_t kernel) {
    delete kernel;
    return INFINI_STATUS_SUCCESS;
}

infiniStatus_t infiniopGetKernelAttribute(infiniopKernel_t kernel, infiniopKernelAttribute_t attribute, size_t *value) {
    return guard("kernel", [&] {
        REQUIRE_NOT_NULL(kernel);
        REQUIRE_NOT_NULL(value);
        switch (attribute) {
        case INFINIOP_KERNEL_REGISTERS: *value = attributeOf(*kernel, cuda::kFunctionRegisters); break;
        case INFINIOP_KERNEL_LOCAL_BYTES: *value = attributeOf(*kernel, cuda::kFunctionLocalBytes); break;
        case INFINIOP_KERNEL_STATIC_SHARED_BYTES:
            *value = attributeOf(*kernel, cuda::kFunctionStaticSharedBytes);
            break;
        case INFINIOP_KERNEL_MAX_DYNAMIC_SHARED_BYTES: *value = kernel->maxSharedBytes; break;
        case INFINIOP_KERNEL_MAX_BLOCK_THREADS: *value = kernel->maxThreads; break;
        case INFINIOP_KERNEL_PARAMETERS: *value = kernel->parameterBytes.size(); break;
        default: fail(kBadParam, "{} is not an attribute", static_cast<int>(attribute));
        }
    });
}

infiniStatus_t infiniopGetKernelParameterSize(infiniopKernel_t kernel, size_t index, size_t *size) {
    return guard("kernel", [&] {
        REQUIRE_NOT_NULL(kernel);
        REQUIRE_NOT_NULL(size);
        requireParameter(*kernel, index);
        *size = kernel->parameterBytes[index];
    });
}

infiniStatus_t infiniopGetKernelParameterType(infiniopKernel_t kernel, size_t index, infiniopArgumentKind_t *kind,
                                              infiniDtype_t *dtype) {
    return guard("kernel", [&] {
        REQUIRE_NOT_NULL(kernel);
        REQUIRE_NOT_NULL(kind);
        REQUIRE_NOT_NULL(dtype);
        requireParameter(*kernel, index);
        if (!kernel->signature) {
            fail(
                INFINI_STATUS_NOT_IMPLEMENTED,
                "the types of {} are unknown; it must come from source, and be a name expression if a macro declares it",
                kernel->name);
        }
        *kind = kernel->signature->at(index).kind;
        *dtype = kernel->signature->at(index).dtype;
    });
}

infiniStatus_t infiniopSuggestKernelBlockSize(infiniopKernel_t kernel, size_t shared_bytes, size_t *threads) {
    return guard("kernel", [&] {
        REQUIRE_NOT_NULL(kernel);
        REQUIRE_NOT_NULL(threads);
        REQUIRE(shared_bytes <= kernel->maxSharedBytes, kBadParam, "shared_bytes is {}; the limit is {}", shared_bytes,
                kernel->maxSharedBytes);
        int grid = 0;
        int block = 0;
        cuda::check(cuda::ScopedContext(kernel->module.context)
                        ->suggestBlockSize(&grid, &block, kernel->function, nullptr, shared_bytes, 0),
                    "suggest a block size");
        *threads = block;
    });
}
