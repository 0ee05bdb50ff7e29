#pragma once

#include "infiniop/copy/geometry.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::copy {

inline constexpr int kIndexedThreads = 256;

struct IndexedParams {
    void *dst;
    const void *src;
    const void *indices;
    Addressing addressing;
    Divisor pageSize;
    long long width, dstStride, srcStride;
    Divisor slotsPerRow;
    long long slots;
};

} // namespace infini::copy
