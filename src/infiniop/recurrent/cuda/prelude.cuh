#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/recurrent/cuda/params.h"

namespace infini::recurrent {

#include "infiniop/recurrent/formulas-device.h"

// For the rules with one decay for a head: its logarithm, and beta.
template <Rule kRule>
INFINI_INLINE float2 gatesOfHead(const Delta &p, const DeltaArgs &args, int head, float g, float beta) {
    if constexpr (kRule == Rule::kMamba2) {
        beta = stepSize(g + static_cast<const float *>(args.bias)[head]);
        g = -exp(static_cast<const float *>(args.logs)[head * p.logStride]) * beta;
    }
    return {g, beta};
}

template <Rule kRule> INFINI_INLINE float skipOfHead(const DeltaArgs &args, int head) {
    return kRule == Rule::kMamba2 ? static_cast<const float *>(args.skip)[head] : 0;
}

} // namespace infini::recurrent
