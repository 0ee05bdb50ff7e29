#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/packed/permuted.h"

namespace infini::packed {

Plan<PermuteArgs> planPermute(const nvidia::Device &device, const Problem &problem, const IndexRange &range);

// The device type of columns.cuh that reads a packing.
std::string columnTypeOf(Packing packing, Dtype dtype);

struct ColumnExpansion {
    void *y;
    Weights weights;
    Format format;
};

// Writes any packing but a plain one as [N, K].
Plan<ColumnExpansion> planExpandedColumns(const nvidia::Device &device, Dtype dtype, const Format &format);

} // namespace infini::packed
