// The SIMD parts of the CPU's GEMM. Accumulators are F32; `void *` data has its operand's dtype.
#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {

// Packed blocks have this much of K, and a block of b is at most this wide: together they fit the second-level cache.
inline constexpr int64_t kBlockK = 256;
inline constexpr int64_t kBlockWidth = 256;
// Rows of a packed block of a are this far apart, which keeps them in different cache sets.
inline constexpr int64_t kPackedPitch = kBlockK + 16;

// A part of a Matrix.
struct Panel {
    const void *data;
    Matrix layout;
    int64_t rows, columns;
};

inline constexpr int kMaxGemvRows = 3;

// acc[i][j] = sum over l < sizeK of a[i][l] * b[l][j], for i < rows <= kMaxGemvRows and j < width.
// Rows of acc have room for a multiple of four.
struct GemvJob {
    float *acc;
    const float *a;
    const void *b;
    int64_t accPitch, aPitch, bPitch;
    int64_t rows, width, sizeK;
};

struct CpuKernels {
    Dtypes dtypes;
    // The part of c that multiplyStrip() keeps in registers.
    int64_t tileRows, tileColumns;

    // Widens a panel of a into rows that are `pitch` apart.
    void (*widen)(float *rows, int64_t pitch, const Panel &panel);
    // Widens at most kBlockK x kBlockWidth of b into strips of tileColumns, padded with zeros.
    void (*packB)(float *packed, const Panel &panel);
    // Multiplies tileRows packed rows of a by a packed block of b, into or onto rows of acc kBlockWidth apart.
    void (*multiplyStrip)(float *acc, const float *a, const float *b, int64_t width, int64_t sizeK, bool accumulate);

    void (*gemvByColumns)(const GemvJob &job); // For a column-major b.
    void (*gemvByRows)(const GemvJob &job);    // For a row-major b.

    // c = alpha * (the sum of `splits` rows of acc, `splitStride` apart) + beta * c
    void (*epilogue)(void *c, const float *acc, int64_t width, int64_t splits, int64_t splitStride, float alpha,
                     float beta);
};

CpuKernels kernelsFor(cpu::Isa isa, Dtypes dtypes);
inline CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype) { return kernelsFor(isa, Dtypes{dtype, dtype, dtype}); }

} // namespace infini::gemm
