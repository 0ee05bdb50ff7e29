#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/dtype.h"

namespace infini::gemm {

// c = a @ b for dense row-major squares, each either F32 or of one 16-bit type. No operand is rounded to 16 bits.
// Sums may be cut off instead of rounded, as tensor cores do, so the result can be low by several ulps of F32.
struct MixedProduct {
    struct Args {
        void *c;
        const void *a, *b;
    };

    int64_t side;
    Dtype c, a, b;
};

} // namespace infini::gemm
