#pragma once

#include "infiniop/recurrent/requests-device.h"

namespace infini::recurrent {

inline constexpr int kThreads = 128;
inline constexpr int kKeysPerLane = 16;    // Of a delta rule
inline constexpr int kStatesPerLane = 4;   // Of a scan
inline constexpr int kTokensPerThread = 8; // Of a convolution

} // namespace infini::recurrent
