// The SIMD parts of the CPU products. All sums are F32; `void *` data has its operand's dtype.
#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {

// Packed blocks are this deep in k, and a block of b is at most this wide: together they fit the second-level cache.
inline constexpr int64_t kDepth = 256;
inline constexpr int64_t kBlockWidth = 256;
// Rows of a packed block of a are this far apart, which keeps them in different cache sets.
inline constexpr int64_t kPackedPitch = kDepth + 16;

// A part of a Matrix.
struct Panel {
    const void *data;
    Matrix layout;
    int64_t rows, columns;
};

inline constexpr int kMaxFewRows = 3;

// sums[i][j] = sum over l < depth of a[i][l] * b[l][j], for i < rows <= kMaxFewRows and j < width.
// Rows of sums have room for a multiple of four.
struct FewRows {
    float *sums;
    const float *a;
    const void *b;
    int64_t sumsPitch, aPitch, bPitch;
    int64_t rows, width, depth;
};

struct Dtypes {
    Dtype c, a, b;
};

struct CpuKernels {
    Dtypes dtypes;
    // The part of c that multiplyStrip() keeps in registers.
    int64_t tileRows, tileColumns;

    // Widens a panel of a into rows that are `pitch` apart.
    void (*widen)(float *rows, int64_t pitch, const Panel &panel);
    // Widens at most kDepth x kBlockWidth of b into strips of tileColumns, padded with zeros.
    void (*packB)(float *packed, const Panel &panel);
    // Multiplies tileRows packed rows of a by a packed block of b, into or onto rows of sums kBlockWidth apart.
    void (*multiplyStrip)(float *sums, const float *a, const float *b, int64_t width, int64_t depth, bool accumulate);

    void (*fewRowsByColumns)(const FewRows &job); // For a column-major b.
    void (*fewRowsByRows)(const FewRows &job);    // For a row-major b.

    // c = alpha * (the sum of `parts` rows of sums, `partStride` apart) + beta * c
    void (*finishRow)(void *c, const float *sums, int64_t width, int64_t parts, int64_t partStride, float alpha,
                      float beta);
};

CpuKernels kernelsFor(cpu::Isa isa, Dtypes dtypes);
inline CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype) { return kernelsFor(isa, Dtypes{dtype, dtype, dtype}); }

} // namespace infini::gemm
