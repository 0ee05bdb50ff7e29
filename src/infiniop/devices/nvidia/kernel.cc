#include "infiniop/devices/nvidia/kernel.h"

#include "common/error.h"
#include "common/nvidia/context.h"

#include <limits>

namespace infini::nvidia {

LaunchShape::LaunchShape(int64_t blocks, int threads, int64_t sharedBytes, int cluster)
    : blocks(blocks), threads(threads), sharedBytes(sharedBytes), cluster(cluster) {
    REQUIRE(blocks <= std::numeric_limits<int32_t>::max(), kBadShape,
            "the tensors need {} thread blocks; a GPU takes fewer than 2^31", blocks);
}

bool Kernel::fits(const LaunchShape &shape, void *stream) const {
    const cuda::LaunchConfig config{.grid = {shape.blocks, 1, 1},
                                    .block = {shape.threads, 1, 1},
                                    .sharedBytes = shape.sharedBytes,
                                    .stream = static_cast<cuda::Stream>(stream)};
    const cuda::ScopedContext current(context_);
    return shape.cluster <= cuda::largestCluster(function_, config);
}

void Kernel::launchWith(const LaunchShape &shape, void *stream, const void **parameters) const {
    cuda::LaunchAttribute attributes[2];
    unsigned count = 0;
    if (overlaps_) attributes[count++] = {cuda::kLaunchProgrammaticSerialization, {1}};
    if (shape.cluster > 1) attributes[count++] = {cuda::kLaunchClusterDimension, {shape.cluster, 1, 1}};

    const cuda::LaunchConfig config{.grid = {shape.blocks, 1, 1},
                                    .block = {shape.threads, 1, 1},
                                    .sharedBytes = shape.sharedBytes,
                                    .stream = static_cast<cuda::Stream>(stream),
                                    .attributes = attributes,
                                    .attributeCount = count};
    const cuda::ScopedContext driver(context_);
    cuda::check(driver->launchKernelEx(&config, function_, const_cast<void **>(parameters), nullptr),
                "launch a kernel");
}

} // namespace infini::nvidia
