// The GPU kernels of multi-head latent attention, whose values are the start of its keys.
#pragma once

#include "infiniop/attention/nvidia/plans.h"

namespace infini::attention {

// `general`, except where the problem is MLA and a run's v is its k.
Plan<Args> withMla(const nvidia::Device &device, const Problem &problem, const Plan<Args> &general);

// For any alignment, with a loader of cuda/mla_loaders.cuh's kind that has gaps. `file` has it and both kernels.
Plan<Args> planMlaWithGaps(const nvidia::Device &device, const Problem &problem, std::string_view file,
                           std::string_view loader);

} // namespace infini::attention
