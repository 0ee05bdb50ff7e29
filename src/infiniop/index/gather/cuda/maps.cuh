// What the kernels of index maps share.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/index/gather/cuda/params.h"

namespace infini::gathering {

struct DivideBy {
    const Divisor &denominator;
    INFINI_INLINE I64 operator()(I64 n) const { return divide(n, denominator).quotient; }
};

// A point of the kernel's loop.
template <int kAxes> struct Point {
    static constexpr int kOperands = 2 + kAxes + 1;
    Offsets<kOperands> at;

    INFINI_INLINE I64 y() const { return at.of[0]; }
    INFINI_INLINE I64 x() const { return at.of[1]; }
    INFINI_INLINE I64 position(int axis) const { return at.of[2 + axis]; }

    INFINI_INLINE bool hasPlane(int p, const Planes &planes) const {
        return at.of[2 + kAxes] + p * planes.apart < planes.count;
    }
    // In place of a plane that it lacks a thread reads its first again, so that no load needs a branch.
    INFINI_INLINE I64 xJumpTo(int p, const Planes &planes) const { return hasPlane(p, planes) ? p * planes.xJump : 0; }
};

} // namespace infini::gathering
