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

// Takes four rows of the state through a tile of tokens at a time, so that they stay in the first-level cache.
class Head {
public:
    HWY_INLINE Head(const Delta &p, const DeltaArgs &args, const Converters &convert, const Request &request, int head,
                    float *scratch)
        : p_(p), args_(args), convert_(convert), request_(request), head_(head), keyPitch_(roundUp(p.keyDim, kPadding)),
          valuePitch_(roundUp(p.valueDim, kPadding)), bias_(scratch), keys_(bias_ + keyPitch_),
          queries_(keys_ + kTileTokens * keyPitch_), decays_(queries_ + kTileTokens * keyPitch_),
          values_(decays_ + kTileTokens * keyPitch_), state_(values_ + kTileTokens * valuePitch_) {}

    HWY_INLINE void run() {
        if (p_.rule != Rule::kGated)
            load(bias_, p_.rule == Rule::kKimi ? Source{nullptr} : Source{&convert_.data}, args_.bias,
                 head_ * p_.biasPitch);
        int first = 0;
        do {
            const int tokens = std::min(kTileTokens, request_.length - first);
            const bool isLast = first + tokens == request_.length;
            for (int t = 0; t < tokens; ++t) prepare(t, first + t);
            for (int row = 0; row < p_.valueDim; row += 4) {
                float *rows = state_ + (first == 0 && isLast ? 0 : row * keyPitch_);
                for (int r = 0; r < 4 && first == 0; ++r) {
                    std::fill_n(rows + r * keyPitch_ + keyPitch_ - kPadding, kPadding, 0.0F);
                    convert_.state.widen(rows + r * keyPitch_, args_.initial,
                                         p_.initial.of(request_.read, head_, std::min(row + r, p_.valueDim - 1)),
                                         p_.keyDim, p_.initial.column);
                }
                for (int t = 0; t < tokens; ++t)
                    p_.rule == Rule::kRwkv ? step<true>(rows, t, row) : step<false>(rows, t, row);
                for (int r = 0; r < std::min(4, p_.valueDim - row) && isLast; ++r)
                    convert_.state.narrow(args_.final, p_.final.of(request_.write, head_, row + r),
                                          rows + r * keyPitch_, p_.keyDim, p_.final.column);
            }
            for (int t = 0; t < tokens; ++t)
                convert_.data.narrow(args_.out, p_.out.of(request_, first + t, head_), values_ + t * valuePitch_,
                                     p_.valueDim);
            first += kTileTokens;
        } while (first < request_.length);
    }

private:
    using Source = const Converter *; // Null for F32

    HWY_INLINE void load(float *line, Source source, const void *tensor, int64_t offset) const {
        std::fill_n(line + keyPitch_ - kPadding, kPadding, 0.0F);
        if (source != nullptr) return source->widen(line, tensor, offset, p_.keyDim);
        std::copy_n(static_cast<const float *>(tensor) + offset, p_.keyDim, line);
    }

    HWY_INLINE void loadScaled(float *line, const void *tensor, int64_t offset, float scale) const {
        load(line, &convert_.data, tensor, offset);
        V factor(scale);
        if (p_.normalises)
            factor = factor * inverseNorm(V(sumOfLines(
                                  keyPitch_, [](V x) HWY_ATTR { return x * x; }, line)));
        mapLines(
            line, keyPitch_, [&](V x) HWY_ATTR { return x * factor; }, line);
    }

    HWY_INLINE void prepare(int t, int token) {
        float *k = keys_ + t * keyPitch_, *q = queries_ + t * keyPitch_, *decay = decays_ + t * keyPitch_;
        loadScaled(k, args_.k, p_.k.of(request_, token, head_ / p_.group), 1);
        loadScaled(q, args_.q, p_.q.of(request_, token, head_ / p_.group), p_.scale);
        std::fill_n(values_ + (t + 1) * valuePitch_ - kPadding, kPadding, 0.0F);
        convert_.data.widen(values_ + t * valuePitch_, args_.v, p_.v.of(request_, token, head_), p_.valueDim);
        const int64_t gate = p_.g.of(request_, token, head_);
        if (p_.rule == Rule::kRwkv) {
            betas_[t] = sumOfLines(
                keyPitch_, [](V r, V bonus, V key) HWY_ATTR { return r * bonus * key; }, q, bias_, k);
            if (token >= kTileTokens) return; // The decays are the same in every tile.
            load(decay, &convert_.gate, args_.g, gate);
            return mapLines(
                decay, keyPitch_, [](V raw) HWY_ATTR { return rwkvDecay(raw); }, decay);
        }
        betas_[t] = readReal(args_.beta, p_.beta.of(request_, token, head_), p_.gateType);
        if (p_.rule == Rule::kGated)
            return void(std::fill_n(decay, keyPitch_, std::exp(readReal(args_.g, gate, p_.gateType))));
        betas_[t] = firstLane(timesSigmoid(V(1), V(betas_[t])));
        load(decay, &convert_.gate, args_.g, gate);
        const float rate = std::exp(static_cast<const float *>(args_.logs)[head_ * p_.logStride]);
        mapLines(
            decay, keyPitch_, [&](V logit, V bias) HWY_ATTR { return kimiDecay(logit, bias, rate, p_.lowerBound); },
            decay, bias_);
    }

    // Replaces the four values by their outputs.
    template <bool kIsRwkv> HWY_INLINE void step(float *rows, int t, int row) const {
        const int64_t pitch = keyPitch_;
        const float *k = keys_ + t * pitch, *q = queries_ + t * pitch, *decay = decays_ + t * pitch;
        float *values = values_ + t * valuePitch_ + row;
        V sums[4]{}, gains[4];
        float dots[4];
        for (int64_t i = 0; i < pitch; i += V::kLanes) {
            const V probe = kIsRwkv ? loadVec<V>(q + i) : loadVec<V>(k + i) * loadVec<V>(decay + i);
#pragma GCC unroll 4
            for (int r = 0; r < 4; ++r) sums[r] = fma(loadVec<V>(rows + r * pitch + i), probe, sums[r]);
        }
        storeFourSums(sums, dots);
#pragma GCC unroll 4
        for (int r = 0; r < 4; ++r) {
            gains[r] = V(kIsRwkv ? values[r] : betas_[t] * (values[r] - dots[r]));
            if (kIsRwkv) values[r] = dots[r] + values[r] * betas_[t];
            sums[r] = V(0);
        }
        for (int64_t i = 0; i < pitch; i += V::kLanes) {
            const V key = loadVec<V>(k + i), query = loadVec<V>(q + i), kept = loadVec<V>(decay + i);
#pragma GCC unroll 4
            for (int r = 0; r < 4; ++r) {
                const V updated = fma(gains[r], key, loadVec<V>(rows + r * pitch + i) * kept);
                storeVec(updated, rows + r * pitch + i);
                sums[r] = fma(updated, query, sums[r]);
            }
        }
        if (!kIsRwkv) storeFourSums(sums, values);
    }

    const Delta &p_;
    const DeltaArgs &args_;
    const Converters &convert_;
    Request request_;
    int head_;
    int64_t keyPitch_, valuePitch_;
    float *bias_, *keys_, *queries_, *decays_, *values_, *state_;
    float betas_[kTileTokens];
};

void writeZeros(const Converter &data, void *out, const Strides &strides, const Request &request, int head, int first,
                int count) {
    static_assert(kConvolvedChannels <= Delta::kMaxWidth);
    static constexpr float kZeros[Delta::kMaxWidth] = {};
    for (int t = 0; t < request.length; ++t) data.narrow(out, strides.of(request, t, head) + first, kZeros, count);
}

void deltaRule(const Delta &p, const DeltaArgs &args, const Converters &convert, int64_t index, int head,
               float *scratch) {
    const Request request = p.requests.at(args.indices, index);
    if (!request.hasState) return writeZeros(convert.data, args.out, p.out, request, head, 0, p.valueDim);
    Head(p, args, convert, request, head, scratch).run();
}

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
        for (int t = 0; t < request.length; ++t) {
            data.widen(lineAt(t + kept), args.x, p.x.of(request, t) + first, count);
            for (int i = 0; i < p.taps; ++i)
                mapLines(
                    sums, count, [](V weight, V x, V sum) HWY_ATTR { return fma(weight, x, sum); }, weights[i],
                    lineAt(t + i), i == 0 ? bias : sums);
            data.narrow(args.out, p.out.of(request, t) + first, sums, count);
        }
        for (int i = 0; i < kept; ++i)
            data.narrow(args.final, p.final.of(request.write, first, 0, i), lineAt(request.length + i), count,
                        p.final.head);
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

CpuKernels recurrentKernels() { return {&deltaRule, &convolve, &scan}; }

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
