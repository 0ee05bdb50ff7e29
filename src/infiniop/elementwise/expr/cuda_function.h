// An expression as a function that another family's CUDA kernel can call.
#pragma once

#include "infiniop/elementwise/expr/parser.h"

namespace infini::expr {

// The source of infini::expr::evaluate, which takes one value for each tensor of the tree, of these dtypes, and returns
// the first output. The tree has no scalars and no reductions.
std::string cudaFunctionOf(const Tree &tree, std::span<const Dtype> dtypes);

} // namespace infini::expr
