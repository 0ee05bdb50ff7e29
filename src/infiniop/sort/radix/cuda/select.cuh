// Radix select: finds the key at which a running total over the sorted keys reaches a target, from the most significant
// digit down. Each digit takes a histogram of the keys that are still candidates. Blocks have a thread for each bin.
#pragma once

#include "infiniop/devices/nvidia/cuda/prefix.cuh"
#include "infiniop/sort/radix/cuda/params.h"

namespace infini::sort {

// Calls count(bin) with the key's digit at `shift`, if the digits above that are `prefix`.
template <class Word, class Count> INFINI_INLINE void binCandidate(Word key, int shift, Word prefix, Count count) {
    const Word leading = key >> shift;
    if (leading >> kDigitBits == prefix) count(int(leading % kBins));
}

// Whether a running total first reaches its target when `own` is added to `earlier`.
INFINI_INLINE bool reaches(U64 earlier, U64 own, U64 target) { return earlier < target && target <= earlier + own; }

// Each thread brings the bin of one digit, in the order of the running total. All get the Selection of the one whose
// bin reaches the target, with anything that a derived State carries.
template <class State> INFINI_INLINE State withNextDigit(State state, int digit, U64 bin) {
    __shared__ State chosen;
    const U64 earlier = sumOverEarlierThreads(bin); // Its barriers also end the last call's reads.
    if (reaches(earlier, bin, state.target)) {
        state.prefix = state.prefix << kDigitBits | digit;
        state.target -= earlier;
        chosen = state;
    }
    __syncthreads();
    return chosen;
}

} // namespace infini::sort
