// The GEMV of one row, for any layout of weights that has a source.
#pragma once

#include "infiniop/gemm/nvidia/tiling.h"

namespace infini::row {

// A class as cuda/gemv.cuh describes it.
struct Source {
    std::string_view file;
    std::string name;
    int lines, stepK, stageBytes;
    int64_t pitch;
};

// If all gates come first and a unit's lines are mingled, the gates are whole units.
struct Problem {
    Source source;
    Dtype dtype;          // Of x, and of the norm's weight
    int64_t width, sizeK; // x counts as zero beyond its width.
    gemm::Output output;
    std::optional<float> epsilon = {}; // Of an RMS norm of x.
};

struct Args {
    void *y;
    const void *x, *normWeight, *weights;
    const int *order;
    gemm::Terms terms; // Without the rows' scales.
    const void *residual, *yScale;
};

// Nothing unless x is F16 or BF16 and fits in shared memory, and the lines are enough to share among the blocks.
std::optional<Plan<Args>> plan(const nvidia::Device &device, const Problem &problem);

} // namespace infini::row
