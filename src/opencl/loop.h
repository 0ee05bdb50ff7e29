// A walk over tensors of one shape.
#pragma once

#include <infiniop/plugin.h>

#include <span>
#include <vector>

namespace infini::opencl {

struct Axis {
    int64_t extent;
    std::vector<int64_t> strides; // One for each tensor.
};

// The outermost axis comes first.
struct Loop {
    // Over the first tensor's shape. A tensor of rank 0 adds an axis of 1, so that there is always a last.
    static Loop over(std::span<const infiniopPluginTensor_t> tensors);

    int64_t elements() const;
    Axis takeLast();
    // With no axis of 1, and with neighbours joined where every tensor allows. One axis always stays.
    Loop collapsed() const;
    // For `locate` in kernels/prelude.cl: the rank, then each axis from the last, as its extent and its strides.
    std::vector<int64_t> words() const;

    size_t tensors;
    std::vector<Axis> axes;
};

} // namespace infini::opencl
