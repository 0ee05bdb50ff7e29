// GEMM by a stack of matrices that are plain, F8 with scales, or packed. Each group of rows has one of them.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/core/validate.h"
#include "infiniop/gemm/linear/layout.h"

namespace infini::scaled {

// The side of a block of weights, and the length of a group of activations, that share a scale.
inline constexpr int kScaleBlock = 128;

struct Args {
    void *y;
    const void *x, *xScales, *weights, *weightScales, *bias;
    const int32_t *offsets, *order;
};

enum class Rows : uint8_t {
    kAll,      // There is one matrix.
    kSegments, // Matrix g has the rows from offsets[g] up to offsets[g + 1]. Any other row of y becomes 0.
    kListed,   // It has those that `order` lists at these places. Any other row of y becomes anything.
};

// y[r] = (x[r / fanOut] * xScales) @ (weights[g] * weightScales[g])^T + bias[g], with sums in F32.
// Nothing is empty, and the rows of y, x and the weights are dense.
struct Problem {
    using Args = scaled::Args;

    Tensor y, x;                        // [R, N] and [R / fanOut, K]
    Tensor weights;                     // [G, N, K], or if packed U8 [G, bytes]
    std::optional<Tensor> xScales;      // [1 or the rows of x, 1 or blocks of K]
    std::optional<Tensor> weightScales; // [G, 1 or N or blocks of N, 1 or blocks of K]
    std::optional<Tensor> bias;         // [G, N]
    std::optional<linear::Layout> packed = {};
    Rows rows = Rows::kAll;
    int64_t fanOut = 1;
    IndexRange offsets = {}; // Is checked for kSegments.

    int64_t groups() const { return weights.shape[0]; }
    int64_t columns() const { return y.shape[1]; }
    int64_t sizeK() const { return x.shape[1]; }
    // The columns that share a weight's scale.
    int64_t scaleHeight() const {
        if (!weightScales || weightScales->shape[1] == 1) return columns();
        return weightScales->shape[1] == columns() ? 1 : kScaleBlock;
    }
};

// A stack as an operator takes it. Unless it `isStacked`, the tensors lack their first dimension.
struct NamedStack {
    Named weights, scales = {}, bias = {};
    const infiniopPackedLayout_t *layout = nullptr;
    bool isStacked = true;
};

// What validating it has found.
struct StackShape {
    const char *name;
    int64_t groups, columns, sizeK;
    std::optional<linear::Layout> packed;
};

// For activations of that dtype.
StackShape validateStack(const NamedStack &stack, Named x);
// Validates y [M, N] and x [M, K] with its scales.
void requireOperands(Named y, Named x, Named xScales, const StackShape &stack);

// Validated, and of any strides. What is absent belongs to no plan. The weights, their scales and the bias are stacked.
struct Operands {
    Buffer y, x, weights;
    Buffer xScales = {}, weightScales = {}, bias = {};
    Buffer offsets = {}, order = {}; // I32
};

// With an order, y may have several rows for each of x. Nothing is added if y is empty.
void addGemm(const Operands &operands, const StackShape &stack);

template <class PlanArgs>
Buffer optionalArgument(PlanBuilder<PlanArgs> &plan, const void *const &pointer, const Tensor *layout) {
    return layout != nullptr ? plan.argument(pointer, *layout) : Buffer{};
}

} // namespace infini::scaled
