// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::scattering {

// The operands of a problem's loop. A list is one line of the indices; lines of updates may share one.
enum Operand { kOutput, kUpdates, kIndices, kList, kOperands };

struct Buffers {
    void *output;
    const void *updates;
    const void *indices;
    const void *input; // What the output starts as. It may be the output.
};

// Each line has `count` updates for `extent` targets.
struct Axis {
    long long count, extent;
    long long outputStride, updateStride, indexStride;
    IndexType indexType;
    IndexRange range = {};

    // A negative index counts from the end. What is still out of range gives `extent`.
    long long targetOf(long long index) const {
        const long long target = index < 0 ? index + extent : index;
        return target >= 0 && target < extent ? target : extent;
    }
    long long indexAt(const void *indices, long long line, long long update) const {
        return readIndex(indices, line + update * indexStride, indexType);
    }
};

// In the order of Scatter's codes.
enum class Combine { kAssign, kAdd, kMultiply };

struct Rule {
    Combine combine;
    double alpha = 1; // Scales what is added. A whole number for integers.

    template <class Scalar> Scalar alphaAs() const {
        return Scalar(0.5) != Scalar(0) ? Scalar(alpha) : Scalar(static_cast<long long>(alpha));
    }
};

} // namespace infini::scattering
