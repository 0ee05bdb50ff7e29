// Runs of cheap F32 steps, which pass their values on in registers: a tile between them would cost more than they do.
#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"

#include <vector>

namespace infini::expr {

// One operation on the running value, with the memory of a step as its operand.
struct Link {
    // clang-format off
    enum Operation : uint8_t {
        kLoad, kStore, kPrefetch,
        kAdd, kSubtract, kSubtractFrom, kMultiply, kMinimum, kMaximum,
        kSquare, kSigmoid, kSilu, // These have no operand.
    };
    // clang-format on

    Operation operation;
    int step = 0;
    Dtype dtype = kF32;   // Of the operand.
    bool uniform = false; // Whether the operand has one value for all elements.
    bool isOutput = false;
    int64_t distance = 0; // Of a prefetch, in bytes.
};

using Chain = std::vector<Link>;

// `values` has the address of each step. A chain that has an output ends with it, and may `stream` that.
using ChainKernel = void (*)(const Chain &chain, const void *const *values, int64_t count, bool stream);

ChainKernel findChainKernel(cpu::Isa isa);

} // namespace infini::expr
