// Chooses how the mixed-input GEMM cuts a problem.
#pragma once

#include "infiniop/gemm/mixed/nvidia/gemm.h"

namespace infini::mixed {

struct Configuration {
    int rows; // Of a tile
    bool wgmma;
    int mostWarps;
    Tiling tiling;

    int sharedBytes() const;
};

Configuration configurationFor(const nvidia::Traits &traits, const Problem &problem);

} // namespace infini::mixed
