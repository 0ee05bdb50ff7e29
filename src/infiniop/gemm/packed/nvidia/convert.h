#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/packed/permuted.h"

namespace infini::packed {

Plan<PermuteArgs> planPermute(const nvidia::Device &device, const Problem &problem, const IndexRange &range);

// The device type of columns.cuh that reads a packing.
std::string columnTypeOf(Packing packing, Dtype dtype);

inline bool hasStrips(const Format &format) { return format.isCommonMarlin() && format.sizeK % 128 == 0; }
// Whether a run can use the kernels of marlin.cuh, and how many groups a strip then has.
bool suitsStrips(const Format &format, const Weights &weights);
inline int groupsPerStrip(const Format &format) { return format.groupSize % 128 == 0 ? 1 : 4; }

struct ColumnExpansion {
    void *y;
    Weights weights;
    Format format;
};

// Writes any packing but a plain one as [N, K].
Plan<ColumnExpansion> planExpandedColumns(const nvidia::Device &device, Dtype dtype, const Format &format);

} // namespace infini::packed
