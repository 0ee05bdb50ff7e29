// Marlin's layout and MXFP4 on the mixed-input GEMM.
#pragma once

#include "infiniop/gemm/mixed/nvidia/gemm.h"
#include "infiniop/gemm/packed/packed.h"

namespace infini::packed {

// For one dense matrix of `lines` rows, or a stack of them.
Plan<mixed::Args> planOnMxfp4(const nvidia::Device &device, int lines, const gemm::Tiling &tiling, const Tensor &x,
                              float alpha = 1);

// Whether there is a source for Marlin's weights of that format, and whether it takes those of a run.
bool hasMarlinSource(const Format &format);
bool suitsMarlinSource(const Weights &weights);

// For one matrix of either kind.
Plan<Args> planOnSource(const nvidia::Device &device, const Problem &problem);

} // namespace infini::packed
