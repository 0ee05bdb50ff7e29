// The SIMD parts of the CPU's linear layer.
#pragma once

#include "infiniop/devices/cpu/device.h"
#include "infiniop/gemm/linear/layout.h"

#include <numeric>

namespace infini::linear {

// GEMV takes one row or this many at a time, and GEMM a divisor of kGemmRows.
inline constexpr int kGemvRows = 4, kGemmRows = 16;

// A run is some slots of one group, and a chunk is whole runs. Only the last of either may be short.
inline constexpr int kLongestRun = 128, kChunk = 2 * kLongestRun;
inline int runOf(const Layout &layout) {
    return layout.groups == 1 ? kLongestRun : static_cast<int>(std::gcd(layout.groupSize, kLongestRun));
}

struct Strip {
    const Layout &layout;
    const uint32_t *lowBits, *highBits;
    const void *scales, *offsets, *superScales, *superMinima;
    int64_t firstSlot, endSlot; // GEMV takes all. GEMM takes whole chunks, and adds to the sums of those before.
    int run;
    bool usesAmx, readsAcrossPages;
};

// Rows of x in the order of the slots, as F32 or as pairs of BF16. Rows after `count` fill the last tile.
struct Activations {
    float *values;
    float *sums; // Of each run, for the offsets.
    int64_t pitch, sumsPitch;
    int64_t count;
    bool hasPairs;

    Activations rows(int64_t first, int64_t rows) const {
        return {values + first * pitch, sums + first * sumsPitch, pitch, sumsPitch, rows, hasPairs};
    }
};

struct CpuKernels {
    // Fills in the first row. `order` is null unless the layout is ordered.
    void (*prepare)(const Activations &row, const void *x, const int32_t *order, const Layout &layout);

    // Each writes kStripColumns accumulators for every row of its tiles. GEMV decodes the codes in registers, and
    // subtracts the offsets from the sums; GEMM first expands a panel of weights.
    using Multiply = void (*)(float *acc, const Activations &x, const Strip &strip);
    Multiply gemv, gemm;

    // y = acc * factor + bias, where the bias may be null.
    void (*epilogue)(void *y, const float *acc, float factor, const void *bias, int64_t width);
};

CpuKernels kernelsFor(cpu::Isa isa, Code code, Dtype dtype, bool pairs);

} // namespace infini::linear
