#pragma once

#include "infiniop/composite/linalg/lu/panel-device.h"

namespace infini::lu {

inline constexpr int kWidestPanel = 32; // A lane for each of its columns.
inline constexpr int kMostThreads = 1024;
inline constexpr int kSolveThreads = 128;

} // namespace infini::lu
