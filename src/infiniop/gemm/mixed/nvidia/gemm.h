// The mixed-input GEMM, for any layout of quantised weights that has a source.
#pragma once

#include "infiniop/devices/nvidia/tma_layout.h"
#include "infiniop/gemm/mixed/cuda/params.h"
#include "infiniop/gemm/nvidia/tiling.h"

namespace infini::mixed {

// A class as cuda/gemm.cuh describes it.
struct Source {
    std::string_view file;
    std::string name;
    Encoding encoding;
    int panelBytes;           // That a panel's chunk takes of a stage.
    int panelsTogether = 1;   // That a tile has a multiple of.
    bool mayRound = true;     // Whether weights may be rounded to the dtype of x.
    bool interleaves = false; // Whether x comes in that order of Staging's. K is then a multiple of 32.
    std::function<std::optional<nvidia::TmaLayout>(const Blocking &)> boxes =
        {}; // Of its codes, if it wants a map. Misaligned ones get none.
};

// Nothing is empty, and rows are dense. x is F16, BF16 or F32. Any activation is gated, and if all gates come first,
// they are whole panels.
struct Problem {
    Source source;
    Extents extents;
    gemm::Tiling tiling;    // Without a schedule, scales or addresses.
    Tensor x;               // Its rows may be shorter than K, and then count as zero.
    bool isOrdered = false; // Whether each matrix lists the column of x for each k, or -1. K is then a multiple of 8.
    float alpha = 1;
};

struct Args {
    void *y;
    const void *x;
    Weights weights;
    const void *bias;  // Or null.
    const int *inputs; // The first matrix's list.
    const int *offsets, *order;
    const void *residual, *yScale;
};

// Of y = x @ weights + bias, with one matrix and one dtype for y and the bias.
gemm::Tiling plainTiling(int64_t rows, int columns, int64_t yPitch, Dtype dtype);

// The type that the tensor cores take for such an x.
inline Dtype operandTypeOf(Dtype xType) { return xType == kF32 ? kBF16 : xType; }

Plan<Args> plan(const nvidia::Device &device, const Problem &problem);

} // namespace infini::mixed
