#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/devices/nvidia/cuda/upload.h"

namespace infini {

// A thread for each pointer.
__global__ void uploadPointers(const void **const table, const __grid_constant__ LaunchPointers pointers) {
    awaitPreviousKernel();
    table[threadIdx.x] = pointers.of[threadIdx.x];
}

} // namespace infini
