#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/index/rows/addressing-device.h"

namespace infini::rows {

inline constexpr int kIndexedThreads = 128;
inline constexpr int kElementsPerThread = 4; // Where each has an index of its own.

struct IndexedParams {
    void *dst[2]; // With a twin, the blocks alternate.
    const void *src[2];
    unsigned twins; // 0 or 1.
    const void *indices;
    Addressing addressing;
    Divisor pageSize;
    long long width, dstStride, srcStride;
    Divisor threadsPerRow;
    long long threads;
};

} // namespace infini::rows
