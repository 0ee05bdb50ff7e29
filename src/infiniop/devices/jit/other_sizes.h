// Guesses the creates that will follow one: those of the same operator, for other numbers of rows or tokens.
#pragma once

#include "infiniop/core/creation.h"

#include <array>

namespace infini::jit {

// One in each bucket that a planner is likely to have.
inline constexpr std::array<int64_t, 30> kRowCounts{1,   2,   3,    4,    6,    8,    12,   16,   17,   24,
                                                    32,  48,  64,   80,   96,   128,  160,  192,  256,  384,
                                                    512, 768, 1001, 1024, 1536, 2048, 3072, 4096, 8192, 16384};

// Plans on `device` with each of the first tensor's axes resized in turn, for as long as `goesOn`. The last axis of a
// matrix stays as it is. The operator's own validation tells which of the other tensors have the same axis.
void planOtherSizes(const Creation &creation, const Device &device, const std::function<bool()> &goesOn);

// Equal for creates that differ only in such sizes.
size_t familyOf(const Signature &signature, Creation::Tensors tensors);

} // namespace infini::jit
