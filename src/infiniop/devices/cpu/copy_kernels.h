#pragma once

#include "infiniop/devices/cpu/device.h"

namespace infini::cpu {

// Copies `count` elements. Strides count elements; a source stride of 0 fills.
using CopyRun = void (*)(void *dst, int64_t dstStride, const void *src, int64_t srcStride, int64_t count, bool stream);

// A part of a Transpose.
struct TransposeTile {
    void *dst;
    const void *src;
    int64_t dstPitch, srcPitch;
    int64_t rows, columns;
    bool isTop, isBottom; // Whether it has the first row of src, and the last.
};

struct CopyKernels {
    CopyRun run;
    void (*transpose)(const TransposeTile &tile, bool stream);
    int64_t tileRows, tileColumns; // The most that a tile may have.
};

CopyKernels copyKernelsFor(cpu::Isa isa, int elementBytes);

} // namespace infini::cpu
