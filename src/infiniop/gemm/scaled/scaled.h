// GEMM by a stack of matrices that are plain, F8 with scales, or packed. Each group of rows has one of them.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/core/validate.h"
#include "infiniop/gemm/linear/layout.h"
#include "infiniop/gemm/options-device.h"

#include <infiniop/ops/scaled_gemm.h>

namespace infini::scaled {

// The side of a block of weights, and the length of a group of activations, that share a scale.
inline constexpr int kScaleBlock = 128;

using gemm::Activation;
using gemm::Rows;

struct Args {
    void *y;
    const void *x, *xScales, *weights, *weightScales, *bias;
    const int32_t *offsets, *order;
    const void *residual, *yScale;
    const void *normWeight; // Of a NormedProblem.
};

// y[r] = (activation((x[r / fanOut] * xScales) @ (weights[g] * weightScales[g])^T + bias[g]) + residual[r]) / yScale,
// with sums in F32. Nothing is empty, and the rows of y, x, the weights and the residual are dense.
struct Problem {
    using Args = scaled::Args;

    Tensor y, x;                        // [R, N] and [R / fanOut, K]
    Tensor weights;                     // [G, lines, K], or if packed U8 [G, bytes]
    std::optional<Tensor> xScales;      // [1 or the rows of x, 1 or blocks of K]
    std::optional<Tensor> weightScales; // [G, 1 or lines or blocks of them, 1 or blocks of K]
    std::optional<Tensor> bias;         // [G, lines]
    std::optional<linear::Layout> packed = {};
    Rows rows = Rows::kAll;
    int64_t fanOut = 1;         // 1, unless the rows are gathered or chosen.
    IndexRange offsets = {};    // Is checked for kSegments.
    bool skipsMostRows = false; // A hint.
    Activation activation = {};
    std::optional<Tensor> residual = {}; // As y, which is not F8.
    bool hasYScale = false;              // For an F8 y.

    // Then the weights are U8 [G, lines, K / 2] and their scales U8 [G, lines, K / 32], both dense, and rows have
    // groups.
    bool isMxfp4() const { return weights.dtype == INFINI_DTYPE_U8 && !packed; }
    int64_t groups() const { return weights.shape[0]; }
    int64_t columns() const { return y.shape[1]; }
    int64_t lines() const { return columns() * activation.projections(); }
    int64_t sizeK() const { return x.shape[1]; }
    // The lines that share a weight's scale.
    int64_t scaleHeight() const {
        if (!weightScales || weightScales->shape[1] == 1) return lines();
        return weightScales->shape[1] == lines() ? 1 : kScaleBlock;
    }
    bool hasEpilogue() const { return activation.kind != Activation::kNone || residual || y.dtype == INFINI_DTYPE_F8; }
};

// The same after an RMS norm of x, which is rounded to its dtype.
struct NormedProblem {
    using Args = scaled::Args;

    Problem gemm;
    Tensor weight;
    float epsilon;
};

// For a back end that lacks the epilogue: the device's GEMM without one, into F32, and then an expression.
Plan<Args> planUnfused(const Device &device, const Problem &problem);
// For what a back end does not take at all.
Plan<Args> planDecomposed(const Device &device, const Problem &problem);
Plan<Args> planDecomposed(const Device &device, const NormedProblem &problem);

// A stack as an operator takes it. Unless it `isStacked`, the tensors lack their first dimension.
struct NamedStack {
    Named weights, scales = {}, bias = {};
    const infiniopPackedLayout_t *layout = nullptr;
    bool isStacked = true;
    bool isMxfp4 = false; // As checkpoints store it, and already validated.
};

// Of a member of an operator's options.
inline const infiniopPackedLayout_t *layoutIfSet(const infiniopPackedLayout_t &layout) {
    return layout.bytes != 0 ? &layout : nullptr;
}

// What validating it has found.
struct StackShape {
    const char *name;
    int64_t groups, columns, sizeK;
    std::optional<linear::Layout> packed;
};

// For activations of that dtype.
StackShape validateStack(const NamedStack &stack, Named x);
// Validates the shape of y [M, N], and x [M, K] with its scales.
void requireOperands(Named y, Named x, Named xScales, const StackShape &stack, const Activation &activation = {});
// Validates the dtype of y, and what the epilogue applies last.
void requireResult(Named y, Named residual, Named yScale);
// Validates the members of an operator's options, apart from the kind, and fills in their usual values.
Activation activationOf(int kind, int interleaved, float alpha, float limit);
Activation activationOf(const infiniopScaledGemmOptions_t &options);

// Validated, and of any strides. What is absent belongs to no plan. The weights, their scales and the bias are stacked.
struct Operands {
    Buffer y, x, weights;
    Buffer xScales = {}, weightScales = {}, bias = {};
    Rows rows = Rows::kAll;
    Buffer offsets = {}, order = {}; // I32
    bool skipsMostRows = false;
    Activation activation = {};
    Buffer residual = {}, yScale = {};
    Buffer normWeight = {}; // Of an RMS norm of x.
    float epsilon = 0;
};

// With an order, y may have several rows for each of x. Nothing is added if y is empty.
void addGemm(const Operands &operands, const StackShape &stack);

template <class PlanArgs>
Buffer optionalArgument(PlanBuilder<PlanArgs> &plan, const void *const &pointer, const Tensor *layout) {
    return layout != nullptr ? plan.argument(pointer, *layout) : Buffer{};
}

template <class PlanArgs>
Buffer stackOfOne(PlanBuilder<PlanArgs> &plan, const void *const &pointer, const Tensor *layout) {
    return layout != nullptr ? plan.argument(pointer, *layout).unsqueezed(0) : Buffer{};
}

} // namespace infini::scaled
