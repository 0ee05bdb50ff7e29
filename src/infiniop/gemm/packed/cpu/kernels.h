// The SIMD parts of the CPU's products with packed weights.
#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

inline constexpr int kWidestRegion = 256;

// Some weights. Unless they are stored by columns, n is a multiple of 64 and the width at most kWidestRegion; for
// MXFP4, k and the depth are multiples of 32.
struct Region {
    const Format &format;
    const Matrix &matrix;
    int k, depth, n, width;
};

// What turns a row's sums into outputs. Each array has a value for each column, and the second half's follow.
struct Finishing {
    const float *sums, *columnScales, *biases;
    int64_t sumsApart; // From one half to the other. The others are kWidestRegion apart.
    float rowScale;
    Activation activation;
    int width;
};

// Floats that spreadRow() makes of a row.
inline int64_t spreadSize(int depth) { return int64_t{depth} * 4 + depth / 32; }

struct CpuKernels {
    // Into lines that are `pitch` apart, which are rows or columns as they are stored. Rows are padded to 64 weights.
    void (*decode)(float *lines, int64_t pitch, const Region &region);

    // For common Marlin: lays out a row of x like the codes, and then multiplies such rows by all of the depth.
    void (*spreadRow)(float *spread, const float *x, int depth);
    void (*multiplySpread)(float *sums, const float *spread, int rows, const Region &region);

    // Exact sums of I8 rows and plain I8 columns, rounded to F32.
    void (*multiplyBytes)(float *sums, const void *const *rows, int count, const Region &region);

    // From 16 rows of 4-bit AWQ or GPTQ to a row of Marlin's tiles.
    void (*repack)(uint32_t *tiles, const uint32_t *words, const Format &from);

    void (*finish)(void *y, const Finishing &finishing);
    void (*narrow)(void *y, const float *values, int64_t count, bool stream);
};

// `dtype` is that of y. Rows of sums are kWidestRegion apart.
CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::packed
