// The eight problems that a device must solve. Every other one has a decomposition into them. The eighth is
// expr::Pointwise, in elementwise/expr/problem.h; Copy and Fill count as one.
//
// No tensor is empty. Strides are arbitrary unless a comment says otherwise, and no output overlaps an input.
#pragma once

#include "common/indices-device.h"
#include "infiniop/core/loop.h"

namespace infini::primitives {

struct Copy {
    struct Args {
        void *dst;
        const void *src;
    };
    int elementBytes; // 1, 2, 4 or 8
    Loop loop;        // Over dst and src.
};

struct Fill {
    struct Args {
        void *dst;
        uint64_t bits; // The element, in the low bytes.
    };
    int elementBytes;
    Loop loop;
};

// Along the last axis, of which y has an extent of 1, in F32, F64 or I64. NaN is the greatest. The order of a sum is
// the same in every run, and its error must not grow with the length as that of one running total does.
struct Reduce {
    using Args = Copy::Args;
    enum Operation : uint8_t { kSum, kMax };

    Operation operation;
    Tensor y, x;
};

// Running totals along the last axis, each with its own element, in F32 or F64.
struct Scan {
    using Args = Copy::Args;
    enum Operation : uint8_t { kSum, kProduct, kLogSumExp };

    Operation operation;
    Tensor y, x;
};

// The positions of each dense row's keys in ascending order. Equal keys keep theirs.
struct Sort {
    struct Args {
        int64_t *positions;
        const int64_t *keys;
    };
    int64_t rows, length;
};

// y[i] = x[indices[i] - range.least], for slices of any rank and elements of up to 8 bytes. An index that the range
// refuses is a fault, which IndexRange::require reports; the slice of one that it lacks is not read.
struct Gather {
    struct Args {
        void *y;
        const void *x;
        const int64_t *indices;
    };
    Tensor y, x;
    IndexRange range;
};

// y[indices[i]] takes updates[i]. An index equal to the first extent of y is skipped, and none is out of range.
struct Scatter {
    struct Args {
        void *y;
        const void *updates;
        const int64_t *indices;
    };
    // The updates of one target take effect in order, but for kStore, where any may win and the slices of y that no
    // index names may overlap the others. kAdd is for F32, F64, I32 and I64, and kMultiply for the first two.
    enum Operation : uint8_t { kStore, kAssign, kAdd, kMultiply };

    Operation operation;
    Tensor y, updates;
};

// c = alpha * a @ b + beta * c, for [B, M, N], [B, M, K] and [B, K, N] of one floating-point dtype. c is row-major,
// with no negative stride. 16-bit types are summed in F32 and rounded once.
struct Gemm {
    struct Args {
        void *c;
        const void *a, *b;
        float alpha = 1, beta = 0; // With beta = 0, c is not read.
    };
    Tensor c, a, b;
};

} // namespace infini::primitives
