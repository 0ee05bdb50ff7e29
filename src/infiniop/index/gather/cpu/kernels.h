#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/index/gather/cpu/tiles.h"

namespace infini::gathering {

// The windows of a tile's columns in a line, laid out for vectors. Real is float or double.
template <class Real> struct Columns {
    using Index = std::conditional_t<sizeof(Real) == 4, int32_t, int64_t>;
    static constexpr int64_t kMost = 512;
    static constexpr int64_t kRoom = kMost + kSlackBytes / sizeof(Real);

    int64_t count;
    int mostTaps;
    int64_t spread; // No lane of a vector has its window farther than this after that of the first lane.
    Index first[kRoom], taps[kRoom];
    Real firstWeight[kRoom], laterWeight[kRoom], scale[kRoom];
};

// Buffers of Real have kSlackBytes to spare. Elements of x are dense.
template <class Real> struct BlendKernels {
    int lanes;
    Real neutral;
    // Reduces elements of x into as many of a line, which counts as neutral if it is `fresh`.
    void (*reduceLine)(Real *line, const void *x, int64_t count, Real weight, bool fresh);
    // Reduces each column's window of a line.
    void (*reduceColumns)(Real *results, const Real *line, const Columns<Real> &columns, Real scale);
    // Reduces elements of x into one total.
    Real (*reduceRun)(Real total, const void *x, int64_t count);
    // Into a Writer's room.
    void (*round)(void *y, const Real *results, int64_t count);
    // results[i][r] = slope[r] * (the centre of pixel firstPixel + i) + offset[r], for r = 0 and 1.
    void (*gridLine)(Real *results, int64_t pixels, const Side &side, int64_t firstPixel, const Real *slope,
                     const Real *offset);
};

struct KernelChoice {
    Dtype yType, xType;
    bool maximum;
};

void findKernels(cpu::Isa isa, const KernelChoice &choice, BlendKernels<float> &kernels);
void findKernels(cpu::Isa isa, const KernelChoice &choice, BlendKernels<double> &kernels);

} // namespace infini::gathering
