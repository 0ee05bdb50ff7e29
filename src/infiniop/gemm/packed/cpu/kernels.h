// The SIMD parts of the CPU's GEMM with packed weights.
#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

inline constexpr int kWidestRegion = 256;

// Some weights. Unless they are stored by columns, n is a multiple of 64 and the width at most kWidestRegion; for
// MXFP4, k and sizeK are multiples of 32.
struct Region {
    const Format &format;
    const Weights &weights;
    int k, sizeK, n, width;
};

// What turns a row's accumulators into outputs. Each array has a value for each column, and the up projection's follow.
struct EpilogueRow {
    const float *acc, *columnScales, *biases;
    int64_t accApart; // From gate to up. The others are kWidestRegion apart.
    float rowScale;
    Activation activation;
    int width;
};

// Floats that spreadRow() makes of a row.
inline int64_t spreadSize(int sizeK) { return int64_t{sizeK} * 4 + sizeK / 32; }

struct CpuKernels {
    // Into lines that are `pitch` apart, which are rows or columns as they are stored. Rows are padded to 64 weights.
    void (*decode)(float *lines, int64_t pitch, const Region &region);

    // For common Marlin: lays out a row of x like the codes, and then multiplies such rows by all of K.
    void (*spreadRow)(float *spread, const float *x, int sizeK);
    void (*multiplySpread)(float *acc, const float *spread, int rows, const Region &region);

    // Common Marlin again, for more rows of BF16 and a device that multipliesBf16.
    void (*multiplyPairs)(float *acc, const void *const *rows, int count, const Region &region, bool usesAmx);

    // Exact sums of I8 rows and plain I8 columns, rounded to F32.
    void (*multiplyBytes)(float *acc, const void *const *rows, int count, const Region &region);

    // From 16 rows of 4-bit AWQ or GPTQ to a row of Marlin's tiles.
    void (*repack)(uint32_t *tiles, const uint32_t *words, const Format &from);

    void (*epilogue)(void *y, const EpilogueRow &row);
    void (*narrow)(void *y, const float *values, int64_t count, bool stream);
};

// `dtype` is that of y. Rows of accumulators are kWidestRegion apart.
CpuKernels kernelsFor(cpu::Isa isa, Dtype dtype);

} // namespace infini::packed
