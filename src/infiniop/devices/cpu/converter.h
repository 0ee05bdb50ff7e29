// Conversions of lines between F32 and a dtype that is a run-time value, for kernels that are compiled only once.
#pragma once

#include "common/dtype.h"
#include "infiniop/devices/cpu/device.h"

namespace infini::cpu {

class Converter {
public:
    // `dtype` is F16, BF16 or F32.
    Converter(Isa isa, Dtype dtype);

    // Offsets and strides count elements.
    void widen(float *values, const void *tensor, int64_t offset, int64_t count, int64_t stride = 1) const {
        widen_(values, advance(tensor, offset * bytes_), count, stride);
    }
    void narrow(void *tensor, int64_t offset, const float *values, int64_t count, int64_t stride = 1) const {
        narrow_(advance(tensor, offset * bytes_), values, count, stride);
    }
    // To the nearest values of the dtype.
    void round(float *values, int64_t count) const { round_(values, count); }

    using Widen = void (*)(float *, const void *, int64_t, int64_t);
    using Narrow = void (*)(void *, const float *, int64_t, int64_t);
    using Round = void (*)(float *, int64_t);

private:
    int64_t bytes_;
    Widen widen_;
    Narrow narrow_;
    Round round_;
};

} // namespace infini::cpu
