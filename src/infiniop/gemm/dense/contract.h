// One GEMM of tensors of any floating-point dtype, rank and strides.
#pragma once

#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {

// A tensor whose axes before `split` number the rows of a matrix, and whose others number the columns.
struct Flattened {
    Tensor tensor;
    int split = 1;
    bool transposed = false;
};

struct ContractionArgs {
    void *c;
    const void *a, *b;
    const void *addend = nullptr; // May be c.
};

struct Contraction {
    Flattened c, a, b;
    float alpha = 1, beta = 0;
    const Tensor *addend = nullptr; // With the shape of c. Needed unless beta is 0.
};

// c = alpha * a @ b + beta * addend. What is no matrix to a BLAS goes through the workspace.
Plan<ContractionArgs> planContraction(const Device &device, const Contraction &contraction);

} // namespace infini::gemm
