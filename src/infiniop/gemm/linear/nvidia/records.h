// Packed weights on the mixed-input GEMM.
#pragma once

#include "infiniop/gemm/linear/layout.h"
#include "infiniop/gemm/mixed/nvidia/gemm.h"
#include "infiniop/gemm/row/nvidia/gemv.h"

namespace infini::linear {

// With the slots as K.
mixed::Extents extentsOf(const Layout &layout);

// For one matrix or a stack. A run gives the packed weights as its codes.
Plan<mixed::Args> planOnRecords(const nvidia::Device &device, const Layout &layout, const gemm::Tiling &tiling,
                                const Tensor &x);

// The same for one row, if its GEMV takes them.
std::optional<Plan<row::Args>> planRowOnRecords(const nvidia::Device &device, const Layout &layout, Dtype dtype,
                                                const gemm::Output &output, std::optional<float> epsilon = {});

} // namespace infini::linear
