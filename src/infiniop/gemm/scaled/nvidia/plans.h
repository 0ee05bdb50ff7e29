// The ways in which the GPU multiplies by 16-bit and F8 matrices.
#pragma once

#include "infiniop/gemm/nvidia/tiling.h"
#include "infiniop/gemm/scaled/cuda/params.h"
#include "infiniop/gemm/scaled/scaled.h"

namespace infini::scaled {

// All but the schedule, and the addresses that each run fills in. Scales that change along K are not among the terms.
gemm::Tiling tilingOf(const Problem &problem);
gemm::Tiling tilingAt(gemm::Tiling tiling, const Problem &problem, const Args &args);
Params paramsAt(const gemm::Tiling &tiling, const Problem &problem, const Args &args);

inline bool hasBlocks(const std::optional<Tensor> &scales) { return scales && scales->shape.back() > 1; }
inline bool hasBlockScales(const Problem &p) { return hasBlocks(p.xScales) || hasBlocks(p.weightScales); }
inline int stepsOf(const Problem &p) {
    return static_cast<int>(ceilDiv(p.sizeK() * sizeOf(p.weights.dtype), kSwizzleBytes));
}
// As template arguments.
std::string operandTypesOf(const Problem &problem);

// With an epsilon, after the RMS norm of a NormedProblem. Nothing unless the one-row GEMV takes it.
std::optional<Plan<Args>> planOneRow(const nvidia::Device &device, const Problem &problem,
                                     std::optional<float> epsilon = {});

// For packed weights and MXFP4, on the mixed-input GEMM.
Plan<Args> planQuantised(const nvidia::Device &device, const Problem &problem);

// For rows of x and of the weights that are whole aligned packs. Nothing if TMA cannot read them.
std::optional<Plan<Args>> planWgmma(const nvidia::Device &device, const Problem &problem);

} // namespace infini::scaled
