// Batched GEMM: c = alpha * a @ b + beta * c.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/primitives.h"
#include "infiniop/core/tensor.h"

#include <compare>
#include <optional>

namespace infini::gemm {

// A batch of matrices as a BLAS would take it: each line is dense, and the pitch is at least a line's length.
struct Matrix {
    bool rowMajor;       // Whether the lines are the rows.
    int64_t pitch;       // Elements from one line to the next.
    int64_t batchStride; // 0 if one matrix serves all batches.

    int64_t offsetOf(int64_t batch, int64_t row, int64_t column) const {
        return batch * batchStride + (rowMajor ? row * pitch + column : column * pitch + row);
    }
    auto operator<=>(const Matrix &) const = default;
};

using Args = primitives::Gemm::Args;

struct Dtypes {
    Dtype c, a, b;

    auto operator<=>(const Dtypes &) const = default;
};

// The Gemm primitive in a BLAS's terms, which is what tuned kernels take.
// a is m x k, b is k x n, and c is row-major. Only k may be 0, and not in F64.
// If m is 1, a is row-major unless its elements are apart.
struct Problem {
    using Args = gemm::Args;

    Dtype dtype;
    int64_t batches, m, n, k;
    Matrix c, a, b;
    std::optional<Dtypes> mixed = {}; // As planMixed() has them. `dtype` is then that of a.

    auto operator<=>(const Problem &) const = default;
};

// Whether c is row-major or column-major, as plan() needs.
bool canWrite(const Tensor &c);

// The tensors have rank 2 or 3 and matching shapes. Inputs whose layout no BLAS takes are copied into the workspace.
Plan<Args> plan(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b);

// c = a @ b for dense row-major squares, each either F32 or of one 16-bit type; a run has alpha = 1 and beta = 0. No
// operand is rounded to 16 bits, but sums may be truncated as tensor cores do, and so be low by several ulps of F32.
Plan<Args> planMixed(const Device &device, int64_t side, Dtypes dtypes);

} // namespace infini::gemm
