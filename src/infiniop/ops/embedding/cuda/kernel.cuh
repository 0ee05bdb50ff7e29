#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/ops/embedding/cuda/params.h"

namespace infini::embedding {

// One slot of one output row for each thread.
template <class Word, class Index, int kCapacity>
__global__ __launch_bounds__(kThreads) void lookUp(const __grid_constant__ LookupParams params,
                                                   const __grid_constant__ Nest<2, kCapacity> tokens) {
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division place = divide(thread, params.slotsPerRow);
    const Offsets<2> token = tokens.offsetsAt(place.quotient);
    Word *output = static_cast<Word *>(params.output) + token.of[0];
    const auto slot = Slot<Word>::ofOutput(place.remainder, output, params.outputStride, params.width);
    awaitPreviousKernel();

    if (thread >= params.slots) return;
    const I64 index = static_cast<const Index *>(params.indices)[token.of[1]];
    if (index < 0 || index >= params.vocabulary) return;
    const Word *row = static_cast<const Word *>(params.weight) + index * params.weightPitch;
    slot.store(slot.load(row, params.weightStride), output, params.outputStride);
}

} // namespace infini::embedding
