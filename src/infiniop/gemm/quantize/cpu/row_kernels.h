// The SIMD parts of casts to and from F8, and of quantising activations. They work on dense F32.
#pragma once

#include "infiniop/devices/cpu/device.h"

namespace infini::quantize {

struct RowKernels {
    // Of value / scale.
    using Encode = void (*)(int8_t *codes, const float *values, int64_t count, float scale);
    Encode encodeF8, encodeI8;
    void (*decodeF8)(float *values, const int8_t *codes, int64_t count);

    // Of the magnitudes. NaN wins.
    float (*largest)(const float *values, int64_t count);
    // The weight may be null.
    void (*rmsNorm)(float *values, const float *weight, int64_t count, float epsilon);
    void (*swiglu)(float *gate, const float *up, int64_t count);
};

RowKernels rowKernelsFor(cpu::Isa isa);

} // namespace infini::quantize
