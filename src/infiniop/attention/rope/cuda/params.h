#pragma once

#include "infiniop/attention/rope/tables-device.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::rope {

inline constexpr int kThreads = 128;
inline constexpr int kHeadsPerThread = 4;

// A thread takes one slot of several heads, for which it looks up its sines and cosines once.
struct Params {
    Args args;
    Heads heads;
    Tables tables;
    Divisor slotsPerHead, groupsPerToken;
    long long rotatedSlots; // The first ones of a head.
    long long threads;
};

} // namespace infini::rope
