#pragma once

#include "common/indices-device.h"
#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"

namespace infini::indices {

// A thread for each index.
template <int kCapacity>
__global__ void check(const void *const data, const __grid_constant__ IndexRange range, const IndexType type,
                      const I64 count, const __grid_constant__ Nest<1, kCapacity> loop) {
    const I64 thread = I64(blockIdx.x) * blockDim.x + threadIdx.x;
    awaitPreviousKernel();
    if (thread < count) range.require(readIndex(data, loop.offsetsAt(thread).of[0], type));
}

} // namespace infini::indices
