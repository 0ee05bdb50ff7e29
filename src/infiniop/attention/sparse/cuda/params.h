#pragma once

#include "infiniop/attention/sparse/caches-device.h"

namespace infini::sparse {

inline constexpr int kThreads = 256;
inline constexpr int kHeadLanes = 16; // Each has a pack of a head.

inline constexpr int kScoredPages = 16;      // By a block
inline constexpr int kQueryPitchBytes = 320; // Of a head in shared memory; neighbours start in other banks.

} // namespace infini::sparse
