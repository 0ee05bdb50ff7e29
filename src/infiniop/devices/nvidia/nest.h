// Builds the kernel parameters that cuda/index.cuh decodes.
#pragma once

#include "infiniop/core/loop.h"
#include "infiniop/devices/nvidia/cuda/divisor.h"

namespace infini::nvidia {

Divisor divisorOf(int64_t value);

// A loop as the device's Nest<operands, capacity>. Few loops need the large capacity, which slows a launch.
class Nest {
public:
    explicit Nest(const Loop &loop);

    int capacity() const { return capacity_; }
    const int64_t *data() const { return words_.data(); }

private:
    int capacity_;
    std::vector<int64_t> words_;
};

// Whether every point of the loop starts at a multiple of `elements` in an operand.
bool keepsAlignment(const Loop &loop, int operand, int64_t elements);

} // namespace infini::nvidia
