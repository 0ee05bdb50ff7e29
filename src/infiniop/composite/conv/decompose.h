// The ways in which planDecomposed composes a convolution, beside im2col.
#pragma once

#include "infiniop/composite/conv/convolution.h"

namespace infini::conv {

// Whether each output reads one channel through a small window, so that a GEMM would be mostly idle.
bool suitsDepthwise(const Convolution &problem);
void addDepthwise(PlanBuilder<Args> &plan, const Convolution &problem);

void addTransposed(PlanBuilder<Args> &plan, const Convolution &problem);

} // namespace infini::conv
