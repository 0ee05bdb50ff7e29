// Chooses how the mixed-input GEMM cuts a problem.
#pragma once

#include "infiniop/gemm/mixed/nvidia/gemm.h"

namespace infini::mixed {

struct Configuration {
    Method method;
    Blocking blocking;
    gemm::Schedule schedule;
    Scope scope;

    int sharedBytes() const;
};

// Whether a matrix has all its gates first, and then the up projections.
inline bool keepsGatesApart(const Problem &p) {
    const gemm::Activation &activation = p.tiling.output.activation;
    return activation.isGated() && !activation.isInterleaved;
}

Configuration configurationFor(const nvidia::Traits &traits, const Problem &problem);

} // namespace infini::mixed
