#pragma once

#include "common/nvidia/driver.h"

namespace infini::nvidia {

// A one-dimensional launch: only that dimension of a grid can exceed 65,535.
struct LaunchShape {
    // Throws if the grid is too large, so that create fails rather than the run.
    LaunchShape(int64_t blocks, int threads, int64_t sharedBytes = 0, int cluster = 1);

    unsigned blocks;
    unsigned threads;
    unsigned sharedBytes;

    unsigned cluster; // Blocks in a cluster.
};

// A built-in kernel, loaded for the life of the process.
class Kernel {
public:
    Kernel() = default;
    Kernel(cuda::Function function, cuda::Context context, bool overlaps)
        : function_(function), context_(context), overlaps_(overlaps) {}

    // Each pointer addresses the value of one of the kernel's parameters.
    template <class... Values> void launch(const LaunchShape &shape, void *stream, const Values *...values) const {
        const void *parameters[] = {values...};
        launchWith(shape, stream, parameters);
    }

    // Whether the multiprocessors that the stream may use can hold one of the shape's clusters. Those of a MIG slice, a
    // green context or a small GPU may not.
    bool fits(const LaunchShape &shape, void *stream) const;

private:
    void launchWith(const LaunchShape &shape, void *stream, const void **parameters) const;

    cuda::Function function_ = nullptr;
    cuda::Context context_ = nullptr;
    // May start before the previous kernel in the stream ends. Every built-in kernel calls awaitPreviousKernel().
    bool overlaps_ = false;
};

} // namespace infini::nvidia
