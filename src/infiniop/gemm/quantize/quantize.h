// The engine that converts between floating-point values and I8 codes.
#pragma once

#include "infiniop/core/device.h"
#include "infiniop/core/loop.h"
#include "infiniop/gemm/quantize/scaling-device.h"

namespace infini::quantize {

enum class Job : uint8_t { kEncodeTensor, kDecodeTensor, kEncodeRows };

// Dense rows. The loop is over the codes, the values and the scales.
struct Problem {
    using Args = quantize::Args;

    Job job;
    Dtype dtype;
    Loop rows;
    int64_t width;
};

// Validates tensors of any strides that have one scale.
Plan<Args> planTensor(const Device &device, Job job, const Tensor &x_packed, const Tensor &x_scale, const Tensor &x);

} // namespace infini::quantize
