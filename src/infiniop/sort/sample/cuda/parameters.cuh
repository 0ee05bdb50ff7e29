// Reads a row's parameters and random numbers from their tensors.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"
#include "infiniop/sort/sample/cuda/params.h"
#include "infiniop/sort/sample/philox-device.h"

namespace infini::sample {

INFINI_INLINE float read(const Parameter &parameter, I64 row, float otherwise) {
    return parameter.data != nullptr ? *parameter.rowAt(row) : otherwise;
}

// Reports a value outside its Domain, with which the kernel only has to stay inside its tensors.
INFINI_INLINE void check(const Parameter &parameter, float value) {
    if (parameter.data == nullptr) return;
    const int away = value < 0 ? __float2int_rd(value) : __float2int_ru(value);
    parameter.range.require(value == value ? max(min(away, kUnbounded), -kUnbounded) : -kUnbounded);
}

// An I32 or I64 as it is read. Unlike readIndex(), this does not wait for it, which would hold up the logits.
struct Words {
    int low, high;

    INFINI_INLINE I64 join(IndexType type) const { return type.bytes == 8 ? I64(U64(high) << 32 | U32(low)) : low; }
};

INFINI_INLINE Words read(const Integers &integers, I64 row) {
    const int count = integers.type.bytes / 4;
    const int *words = static_cast<const int *>(integers.data) + row * integers.stride * count;
    return count > 0 ? Words{words[0], words[count - 1]} : Words{};
}

INFINI_INLINE Seed read(const RngState &state, I64 row) {
    return state.data != nullptr ? Seed{state.rowAt(row)[0], state.rowAt(row)[state.offsetStride]} : Seed{};
}

} // namespace infini::sample
