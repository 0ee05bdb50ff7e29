#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/rows/addressing-device.h"

namespace infini::rows {

// How much there is to do is known only here, so the grid strides over it.
__global__ void zeroPadding(const __grid_constant__ PaddingFill fill, const PaddingFill::Args args) {
    const auto zero = [](U8 *start, I64 bytes) {
        for (I64 index = I64(blockIdx.x) * blockDim.x + threadIdx.x;; index += I64(gridDim.x) * blockDim.x) {
            const auto slot = Slot<U8>::ofOutput(index, start, 1, bytes);
            if (slot.first >= bytes) return;
            slot.store({}, start, 1);
        }
    };
    awaitPreviousKernel();
    fill.forEachPart(args, zero);
}

} // namespace infini::rows
