#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/recurrent/cuda/params.h"

namespace infini::recurrent {

#include "infiniop/recurrent/formulas-device.h"

} // namespace infini::recurrent
