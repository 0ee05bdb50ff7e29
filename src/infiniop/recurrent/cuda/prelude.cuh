#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/recurrent/cuda/params.h"

namespace infini::recurrent {

#include "infiniop/recurrent/formulas.h"

} // namespace infini::recurrent
