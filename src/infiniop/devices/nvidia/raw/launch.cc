// Checks a launch of a user's kernel, and queues it.
#include "common/nvidia/capture.h"
#include "common/nvidia/context.h"
#include "infiniop/core/tensor.h"
#include "infiniop/devices/nvidia/raw/module.h"

#include <algorithm>
#include <array>
#include <memory_resource>

using namespace infini;

namespace {

using Extents = std::array<size_t, 3>;

void requireWithin(const char *name, const size_t (&extents)[3], size_t least, Extents most) {
    for (size_t d = 0; d < 3; ++d) {
        REQUIRE(extents[d] >= least && extents[d] <= most[d], kBadParam, "{}.{} is {}; need {} to {}", name, "xyz"[d],
                extents[d], least, most[d]);
    }
}

bool hasCluster(const infiniopLaunchConfig_t &config) {
    return (config.cluster[0] | config.cluster[1] | config.cluster[2]) != 0;
}

void requireLaunchable(const InfiniopKernel &kernel, const infiniopLaunchConfig_t &config) {
    // These limits are the same on every architecture that we support.
    requireWithin("grid", config.grid, 0, {0x7FFFFFFF, 65535, 65535});
    requireWithin("block", config.block, 1, {1024, 1024, 64});
    const size_t threads = config.block[0] * config.block[1] * config.block[2];
    REQUIRE(threads <= kernel.maxThreads, kBadParam, "the block has {} threads; this kernel takes at most {}", threads,
            kernel.maxThreads);
    REQUIRE(config.shared_bytes <= kernel.maxSharedBytes, kBadParam, "shared_bytes is {}; this kernel takes at most {}",
            config.shared_bytes, kernel.maxSharedBytes);
    if (!hasCluster(config)) return;

    REQUIRE(kernel.module.traits.largestCluster > 1, kUnsupportedArchitecture, "the device has no clusters");
    requireWithin("cluster", config.cluster, 1, {16, 16, 16});
    for (size_t d = 0; d < 3; ++d) {
        REQUIRE(config.grid[d] % config.cluster[d] == 0, kBadParam,
                "grid.{0} is {1}, which is not a multiple of cluster.{0}, {2}", "xyz"[d], config.grid[d],
                config.cluster[d]);
    }
}

void requireOnDevice(size_t index, const void *data, int ordinal) {
    unsigned memoryType = 0;
    int owner = 0;
    unsigned managed = 0;
    int attributes[] = {cuda::kPointerMemoryType, cuda::kPointerDevice, cuda::kPointerIsManaged};
    void *values[] = {&memoryType, &owner, &managed};
    cuda::check(cuda::driver().pointerGetAttributes(3, attributes, values, reinterpret_cast<cuda::Address>(data)),
                "query a tensor's memory");
    if (managed != 0) return;
    REQUIRE(memoryType == cuda::kDeviceMemory, kBadParam, "argument {} is a tensor in CPU memory, at {}", index, data);
    REQUIRE(owner == ordinal, kBadParam, "argument {} is a tensor on GPU {}, but the kernel is on GPU {}", index, owner,
            ordinal);
}

bool isView(infiniopArgumentKind_t kind) {
    return kind == INFINIOP_ARGUMENT_VIEW || kind == INFINIOP_ARGUMENT_WRITABLE_VIEW;
}

void requireUsableTensor(size_t index, const infiniopKernelArgument_t &argument, int ordinal) {
    const Tensor &tensor = *argument.tensor;
    if (tensor.empty()) return;
    REQUIRE(argument.data != nullptr, kNullPointer, "the data of argument {} is NULL", index);
    REQUIRE(isAligned(argument.data, alignmentOf(tensor.dtype)), kBadParam,
            "argument {} is at {}, which is not aligned for {}", index, argument.data, tensor.dtype);
    REQUIRE(isView(argument.kind) || tensor.isDense(), kBadStrides,
            "argument {} has shape {} and strides {}, which a bare pointer cannot convey; pass it as a view", index,
            tensor.shape, tensor.strides);
    REQUIRE(argument.kind != INFINIOP_ARGUMENT_WRITABLE_VIEW || !tensor.overlapsItself(), kBadStrides,
            "argument {} is writable, but overlaps itself: its shape is {} and its strides are {}", index, tensor.shape,
            tensor.strides);
    requireOnDevice(index, argument.data, ordinal);
}

// Whether a kernel that declares elements of one dtype can mean a tensor of another.
bool canStandFor(Dtype declared, Dtype given) {
    constexpr DtypeSet kBytes{INFINI_DTYPE_BYTE, INFINI_DTYPE_U8};
    if (declared == given || declared == INFINI_DTYPE_INVALID || kBytes.has(declared) || kBytes.has(given)) return true;
    if (kIntegers.has(declared)) return sizeOf(declared) == sizeOf(given) && given != kF32 && given != kF64;
    const bool isComplex = !kRealTypes.has(given);
    return isComplex && 2 * sizeOf(declared) == sizeOf(given);
}

void requireDeclaredType(size_t index, const infiniopKernelArgument_t &argument, raw::ParameterType declared) {
    if (argument.kind == INFINIOP_ARGUMENT_INTEGER) {
        REQUIRE(declared.kind != INFINIOP_ARGUMENT_VALUE || (declared.dtype != kF32 && declared.dtype != kF64),
                kBadDtype, "argument {} is an integer, but the parameter is {}", index, declared.dtype);
    } else if (argument.kind == INFINIOP_ARGUMENT_FLOAT) {
        REQUIRE(declared.kind == INFINIOP_ARGUMENT_VALUE && !kIntegers.has(declared.dtype), kBadDtype,
                "argument {} is floating-point, but the parameter is an integer or a pointer", index);
    } else if (argument.kind != INFINIOP_ARGUMENT_VALUE) {
        const Tensor &tensor = *argument.tensor;
        REQUIRE(canStandFor(declared.dtype, tensor.dtype), kBadDtype, "argument {} is {}, but the parameter takes {}",
                index, tensor.dtype, declared.dtype);
    }
}

// Returns the address of the parameter's value. A view is built in `arena`.
const void *valueOf(const InfiniopKernel &kernel, size_t index, const infiniopKernelArgument_t &argument,
                    std::pmr::memory_resource &arena) {
    const auto requireBytes = [&](size_t bytes, const char *what) {
        REQUIRE(bytes == kernel.parameterBytes[index], kBadParam,
                "argument {} is {} of {} bytes, but the parameter has {}", index, what, bytes,
                kernel.parameterBytes[index]);
    };
    REQUIRE(static_cast<unsigned>(argument.kind) <= INFINIOP_ARGUMENT_FLOAT, kBadParam,
            "argument {} is of the unknown kind {}", index, static_cast<int>(argument.kind));
    if (argument.kind == INFINIOP_ARGUMENT_VALUE || argument.kind >= INFINIOP_ARGUMENT_INTEGER) {
        requireBytes(argument.size, "a value");
        REQUIRE(argument.data != nullptr, kNullPointer, "the data of argument {} is NULL", index);
        return argument.data;
    }
    REQUIRE(argument.tensor != nullptr, kNullPointer, "the tensor of argument {} is NULL", index);
    const Tensor &tensor = *argument.tensor;
    const size_t bytes = sizeof(int64_t) * (1 + (isView(argument.kind) ? 2 * tensor.shape.size() : 0));
    requireBytes(bytes, isView(argument.kind) ? "a view, with 16 bytes for each dimension," : "a pointer");
    requireUsableTensor(index, argument, kernel.module.ordinal);
    if (!isView(argument.kind)) return &argument.data;

    auto *view = static_cast<int64_t *>(arena.allocate(bytes));
    view[0] = reinterpret_cast<int64_t>(argument.data);
    std::ranges::copy(tensor.strides, std::ranges::copy(tensor.shape, view + 1).out);
    return view;
}

} // namespace

infiniStatus_t infiniopLaunchKernel(infiniopKernel_t kernel, const infiniopLaunchConfig_t *config,
                                    const infiniopKernelArgument_t *arguments, size_t num_arguments, void *stream) {
    return guard(kernel != nullptr ? kernel->name.c_str() : "launch", [&] {
        REQUIRE_NOT_NULL(kernel);
        REQUIRE_NOT_NULL(config);
        REQUIRE(num_arguments == kernel->parameterBytes.size(), kBadParam,
                "got {} arguments, but the kernel has {} parameters", num_arguments, kernel->parameterBytes.size());
        REQUIRE(arguments != nullptr || num_arguments == 0, kNullPointer, "arguments is NULL");
        requireLaunchable(*kernel, *config);

        const cuda::ScopedContext driver(kernel->module.context);
        std::array<std::byte, 2048> stack;
        std::pmr::monotonic_buffer_resource arena(stack.data(), stack.size());
        std::pmr::vector<const void *> values(num_arguments, &arena);
        for (size_t i = 0; i < num_arguments; ++i) {
            values[i] = valueOf(*kernel, i, arguments[i], arena);
            if (kernel->signature) requireDeclaredType(i, arguments[i], kernel->signature->at(i));
        }
        if (std::ranges::count(config->grid, 0) > 0) return;
        cuda::shareWithGraph(static_cast<cuda::Stream>(stream), kernel->module.loaded);

        // Never as a dependent launch: a user's kernel does not wait for its predecessor.
        cuda::LaunchAttribute cluster{.id = cuda::kLaunchClusterDimension};
        cuda::LaunchConfig launch{.sharedBytes = static_cast<unsigned>(config->shared_bytes),
                                  .stream = static_cast<cuda::Stream>(stream),
                                  .attributes = &cluster,
                                  .attributeCount = hasCluster(*config) ? 1U : 0U};
        std::ranges::copy(config->grid, launch.grid);
        std::ranges::copy(config->block, launch.block);
        std::ranges::copy(config->cluster, cluster.value);
        if (hasCluster(*config)) {
            const unsigned blocks = cluster.value[0] * cluster.value[1] * cluster.value[2];
            const unsigned largest = cuda::largestCluster(kernel->function, launch);
            REQUIRE(blocks <= largest, kBadParam, "the cluster has {} blocks; the device takes at most {}", blocks,
                    largest);
        }
        cuda::check(driver->launchKernelEx(&launch, kernel->function, const_cast<void **>(values.data()), nullptr),
                    "launch the kernel");
    });
}
