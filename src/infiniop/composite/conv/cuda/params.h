#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::conv {

inline constexpr int kDepthwiseThreads = 256;
inline constexpr int kMostDepthwiseTaps = 64;
inline constexpr int kMostSlicePacks = 16;  // Of the channels that a block takes.
inline constexpr int kNarrowSlicePacks = 4; // For 3 x 3 filters, so that a warp reads few of them.

struct ImageStrides {
    long long image, channel, row, column;
};

struct Axis {
    int extent; // Of x.
    int size, step, padding, dilation;
};

struct DepthwiseParams {
    void *y;
    const void *x, *w, *bias;
    ImageStrides yStrides, xStrides, wStrides; // The images of w are its filters.
    long long biasStride;
    Axis rows, columns;
    Divisor height, width, filters; // Of y.
    long long pixels;               // Of all its images.
    Divisor filtersPerChannel;
    Divisor slices, slicePacks, narrowSlices;
};

} // namespace infini::conv
