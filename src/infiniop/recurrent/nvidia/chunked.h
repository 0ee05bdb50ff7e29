#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/recurrent/recurrent.h"

#include <optional>

namespace infini::recurrent {

// Prompts on tensor cores; or nothing, if the problem should go token by token.
std::optional<Plan<DeltaArgs>> planChunked(const nvidia::Device &device, const DeltaProblem &p);

// Whether that plan can run with these addresses.
bool isAlignedForChunks(Rule rule, const DeltaArgs &args);

} // namespace infini::recurrent
