// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::reduction {

inline constexpr int kMaxInputs = 4;

// The loop over the reduced axes has the inputs as its operands. The one over the kept axes has these after them.
enum KeptOperand { kOutput = kMaxInputs, kSecondOutput, kTarget, kKeptOperands };

// Null where a tensor is absent.
struct Args {
    void *output;
    const void *inputs[kMaxInputs];
    const void *target, *weight;
    void *secondOutput;
};

// How each output finds its labelled element in the first input, and that element's weight.
struct Labels {
    IndexType type; // Of the target. Without one, the first element is the labelled one.
    long long classes, classStride, weightStride;
    bool weighted;
    IndexRange range;

    // Counts from 1. It is 0 for a target that is no class, and then there is nothing to read.
    long long positionAt(const void *target, long long offset) const {
        if (type.bytes == 0) return classes > 0 ? 1 : 0;
        const long long index = readIndex(target, offset, type);
        return range.admits(index) ? index + 1 : 0;
    }
};

} // namespace infini::reduction
