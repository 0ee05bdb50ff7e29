#pragma once

#include "infiniop/devices/cpu/device.h"

namespace infini::copy {

// Copies `count` elements. Strides count elements; a source stride of 0 fills.
using RunKernel = void (*)(void *dst, int64_t dstStride, const void *src, int64_t srcStride, int64_t count,
                           bool stream);

// A part of a Transpose.
struct Tile {
    void *dst;
    const void *src;
    int64_t dstPitch, srcPitch;
    int64_t rows, columns;
    bool isTop, isBottom; // Whether it has the first row of src, and the last.
};

struct CpuKernels {
    RunKernel run;
    void (*transpose)(const Tile &tile, bool stream);
    int64_t tileRows, tileColumns; // The most that a tile may have.
};

CpuKernels kernelsFor(cpu::Isa isa, int elementBytes);

} // namespace infini::copy
