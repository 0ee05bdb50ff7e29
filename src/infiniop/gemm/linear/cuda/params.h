#pragma once

#include "infiniop/gemm/linear/record-device.h"
#include "infiniop/gemm/mixed/cuda/params.h"

namespace infini::linear {

inline constexpr int kPackThreads = 128;

// One of a ColumnTile's [lines, columns].
struct Lines {
    const void *data;
    long long lineStride, columnStride;
};

// The extents are those of the tile, with its slots as K.
struct PackParams {
    void *records;
    float *columnScales;
    const float *factor;
    const int *order;
    const float *peaks; // For E8M0: each column's largest byte.
    Lines codes, scales, offsets, superScales, superMinima;
    mixed::Extents extents;
    int inputs; // The lines of the codes.
    mixed::Encoding encoding;
};

} // namespace infini::linear
