#pragma once

#include "infiniop/elementwise/expr/problem.h"

namespace infini::expr {

// Elements in a chunk: one pack of the widest tensor.
int chunkSizeOf(const Problem &problem);

// The source of infini::expr::Body, as cuda/kernels.cuh describes it. Nothing that the user wrote appears in it.
std::string generateBody(const Problem &problem);

} // namespace infini::expr
