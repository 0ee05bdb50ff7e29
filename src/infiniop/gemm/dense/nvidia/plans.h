// The three ways in which the GPU multiplies.
#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::gemm {

// Our own kernels, which treat each row of a as a GEMV of its own.
Plan<Args> planGemv(const nvidia::Device &device, const Product &product);

// Our own kernel on tensor cores, for a linear layer on a few tokens.
bool suitsGemvMma(const Product &product);
Plan<Args> planGemvMma(const nvidia::Device &device, const Product &product);

Plan<Args> planCublasLt(const nvidia::Device &device, const Product &product);

} // namespace infini::gemm
