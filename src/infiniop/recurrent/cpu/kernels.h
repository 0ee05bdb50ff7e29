// The SIMD parts of the recurrences. Each takes one task.
#pragma once

#include "infiniop/devices/cpu/converter.h"
#include "infiniop/recurrent/recurrent.h"

namespace infini::recurrent {

struct Converters {
    cpu::Converter data, state, gate;
};

inline constexpr int kTileTokens = 16;
inline constexpr int kPadding = 16, kValuePadding = 32; // Of lines, in floats

// Floats of scratch memory for a head.
inline int64_t scratchOf(const Delta &p) {
    const int64_t keys = roundUp(p.keyDim, kPadding), values = roundUp(p.valueDim, kValuePadding);
    return keys * (values + 2) + kTileTokens * (4 * keys + values);
}

inline constexpr int kConvolvedChannels = 512, kScannedChannels = 32;

// For a request without a state.
inline void writeZeros(const cpu::Converter &data, void *out, const Strides &strides, const Request &request, int head,
                       int first, int count) {
    static_assert(kConvolvedChannels <= Delta::kMaxWidth);
    static constexpr float kZeros[Delta::kMaxWidth] = {};
    for (int t = 0; t < request.length; ++t) data.narrow(out, strides.of(request, t, head) + first, kZeros, count);
}

using DeltaKernel = void (*)(const DeltaProblem &p, const DeltaArgs &args, const Converters &convert, int64_t request,
                             int head, float *scratch);

DeltaKernel deltaKernelFor(cpu::Isa isa);

struct CpuKernels {
    // Both take the channels from `first` on; the first for the requests [begin, end).
    void (*convolve)(const Convolution &p, const ConvolutionArgs &args, const cpu::Converter &data, int first,
                     int64_t begin, int64_t end);
    void (*scan)(const Scan &p, const ScanArgs &args, const Converters &convert, int64_t request, int first);
};

CpuKernels kernelsFor(cpu::Isa isa);

} // namespace infini::recurrent
