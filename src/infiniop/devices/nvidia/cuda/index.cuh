#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini {

struct Division {
    I64 quotient, remainder;
};

// For n >= 0.
INFINI_INLINE Division divide(I64 n, const Divisor &divisor) {
    const I64 quotient = __umul64hi(U64(n) << 1, divisor.multiplier) >> int(divisor.shift);
    return {quotient, n - quotient * divisor.value};
}

template <int kOperands> struct Offsets { I64 of[kOperands]; };

// A loop over several operands, as nvidia::Nest lays it out. The outermost dimension needs no division,
// and with a capacity of 0 it is the only one.
template <int kOperands, int kCapacity> struct Nest {
    I64 innerRank;
    I64 outermostStrides[kOperands];
    struct {
        Divisor extent;
        I64 strides[kOperands];
    } inner[kCapacity > 0 ? kCapacity : 1];

    // In elements.
    INFINI_INLINE Offsets<kOperands> offsetsAt(I64 index) const {
        Offsets<kOperands> offsets{};
#pragma unroll 1
        for (int d = 0; d < (kCapacity > 0 ? int(innerRank) : 0); ++d) {
            const Division position = divide(index, inner[d].extent);
            index = position.quotient;
#pragma unroll
            for (int k = 0; k < kOperands; ++k) offsets.of[k] += position.remainder * inner[d].strides[k];
        }
#pragma unroll
        for (int k = 0; k < kOperands; ++k) offsets.of[k] += index * outermostStrides[k];
        return offsets;
    }
};

} // namespace infini
