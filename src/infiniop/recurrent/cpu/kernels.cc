#include "infiniop/recurrent/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/recurrent/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/padded-inl.h"
#include "infiniop/devices/cpu/special-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace recurrent;
using V = Vec<float>;

#include "infiniop/recurrent/formulas-device.h"

void convolve(const Convolution &p, const ConvolutionArgs &args, const Converter &data, int first, int64_t begin,
              int64_t end) {
    const int count = std::min(kConvolvedChannels, p.channels - first), kept = p.taps - 1;
    HWY_ALIGN float weights[Convolution::kMaxTaps][kConvolvedChannels] = {},
                    ring[Convolution::kMaxTaps][kConvolvedChannels] = {};
    HWY_ALIGN float bias[kConvolvedChannels] = {}, sums[kConvolvedChannels];
    const auto lineAt = [&](int i) {
        return ring[i % Convolution::kMaxTaps];
    }; // The old state, followed by the inputs.
    for (int i = 0; i < p.taps; ++i)
        data.widen(weights[i], args.weight, first * p.weightStrides[0] + i * p.weightStrides[1], count,
                   p.weightStrides[0]);
    if (args.bias != nullptr) data.widen(bias, args.bias, first * p.biasStride, count, p.biasStride);
    for (int64_t index = begin; index < end; ++index) {
        const Request request = p.requests.at(args.indices, index);
        if (!request.hasState) {
            writeZeros(data, args.out, p.out, request, 0, first, count);
            continue;
        }
        for (int i = 0; i < kept; ++i)
            data.widen(lineAt(i), args.initial, p.initial.of(request.read, first, 0, i), count, p.initial.head);
        const auto storeState = [&](int64_t slot, int tokens) {
            for (int i = 0; i < kept && slot >= 0; ++i)
                data.narrow(args.final, p.final.of(slot, first, 0, i), lineAt(tokens + i), count, p.final.head);
        };
        for (int t = 0; t < request.length; ++t) {
            data.widen(lineAt(t + kept), args.x, p.x.of(request, t) + first, count);
            for (int i = 0; i < p.taps; ++i)
                mapLines(
                    sums, count, [](V weight, V x, V sum) HWY_ATTR { return fma(weight, x, sum); }, weights[i],
                    lineAt(t + i), i == 0 ? bias : sums);
            data.narrow(args.out, p.out.of(request, t) + first, sums, count);
            if (p.requests.keepsEveryState) storeState(p.requests.slotAfter(args.indices, request, t), t + 1);
        }
        if (!p.requests.keepsEveryState) storeState(request.write, request.length);
    }
}

// Channels lie in the lanes.
void scan(const Scan &p, const ScanArgs &args, const Converters &convert, int64_t index, int first) {
    const int count = std::min(kScannedChannels, p.channels - first);
    const Request request{index};
    const Converter &data = convert.data;
    HWY_ALIGN float state[Scan::kMaxWidth][kScannedChannels], rates[Scan::kMaxWidth][kScannedChannels],
        b[Scan::kMaxWidth], c[Scan::kMaxWidth];
    HWY_ALIGN float bias[kScannedChannels] = {}, skip[kScannedChannels] = {}, x[kScannedChannels] = {},
                    dt[kScannedChannels] = {}, gate[kScannedChannels] = {};
    for (int n = 0; n < p.size; ++n) {
        for (float *line : {state[n], rates[n]}) std::fill_n(line, kScannedChannels, 0.0F);
        convert.state.widen(state[n], args.state, p.state.of(index, first) + n, count, p.state.head);
        data.widen(rates[n], args.logs, first * p.logPitch + n, count, p.logPitch);
        mapLines(
            rates[n], count, [](V raw) HWY_ATTR { return -exp(raw); }, rates[n]);
    }
    data.widen(bias, args.bias, first, count);
    data.widen(skip, args.skip, first, count);
    for (int t = 0; t < p.requests.tokens; ++t) {
        data.widen(x, args.x, p.x.of(request, t) + first, count);
        data.widen(dt, args.dt, p.dt.of(request, t) + first, count);
        data.widen(gate, args.gate, p.gate.of(request, t) + first, count);
        data.widen(b, args.b, p.b.of(request, t), p.size);
        data.widen(c, args.c, p.c.of(request, t), p.size);
        for (int i = 0; i < count; i += V::kLanes) {
            const V step = stepSize(loadVec<V>(dt + i) + loadVec<V>(bias + i));
            const V input = step * loadVec<V>(x + i);
            V sum = loadVec<V>(skip + i) * loadVec<V>(x + i);
            for (int n = 0; n < p.size; ++n) {
                const V updated =
                    fma(expNonPositive(loadVec<V>(rates[n] + i) * step), loadVec<V>(state[n] + i), input * V(b[n]));
                storeVec(updated, state[n] + i);
                sum = fma(updated, V(c[n]), sum);
            }
            storeVec(sum * timesSigmoid(loadVec<V>(gate + i), loadVec<V>(gate + i)), gate + i);
        }
        data.narrow(args.out, p.out.of(request, t) + first, gate, count);
    }
    for (int n = 0; n < p.size; ++n)
        convert.state.narrow(args.state, p.state.of(index, first) + n, state[n], count, p.state.head);
}

CpuKernels recurrentKernels() { return {&convolve, &scan}; }

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

recurrent::CpuKernels recurrent::kernelsFor(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, recurrentKernels)();
}

} // namespace infini
#endif
