#pragma once

#include "infiniop/elementwise/expr/problem.h"

namespace infini::expr {

// Elements in a chunk: one pack of the widest tensor.
int chunkSizeOf(const Problem &problem);
// Whether a step loads dense rows, of which each is read once.
bool isStreamed(const Problem &problem, const Step &step);

// The source of infini::expr::Body, as cuda/kernels.cuh describes it. Nothing that the user wrote appears in it.
std::string generateBody(const Problem &problem);

} // namespace infini::expr
