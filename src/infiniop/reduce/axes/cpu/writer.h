#pragma once

#include "infiniop/devices/cpu/conversion.h"
#include "infiniop/devices/cpu/copy_kernels.h"

#include <algorithm>

namespace infini::reduction {

// Stores dense results in an output of any stride. A float is rounded, and an integer takes the low bits of its lane.
class Writer {
public:
    Writer(cpu::Isa isa, Dtype lane, Dtype output)
        : round_(isHalf(output) ? cpu::findConversion(isa, lane, output) : nullptr),
          copyRun_(cpu::copyKernelsFor(isa, sizeOf(output)).run), bytes_(sizeOf(output)),
          laneStride_(sizeOf(lane) / sizeOf(output)) {}

    void write(void *output, int64_t offset, int64_t stride, const void *lanes, int64_t count) const {
        void *to = advance(output, offset * bytes_);
        if (round_ == nullptr) return copyRun_(to, stride, lanes, laneStride_, count, false);
        if (stride == 1) return round_(to, lanes, count, false);
        constexpr int64_t kBatch = 256;
        uint16_t rounded[kBatch];
        for (int64_t i = 0; i < count; i += kBatch) {
            round_(rounded, static_cast<const float *>(lanes) + i, std::min(kBatch, count - i), false);
            copyRun_(advance(to, i * stride * bytes_), stride, rounded, 1, std::min(kBatch, count - i), false);
        }
    }

private:
    cpu::ConvertKernel round_;
    cpu::CopyRun copyRun_;
    int64_t bytes_, laneStride_;
};

} // namespace infini::reduction
