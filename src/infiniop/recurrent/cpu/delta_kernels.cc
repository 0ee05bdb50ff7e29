// One head of one request of a delta rule: token by token, or for a prompt in chunks.
#include "infiniop/recurrent/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/recurrent/cpu/delta_kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/padded-inl.h"
#include "infiniop/devices/cpu/special-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace recurrent;
using V = Vec<float>;

#include "infiniop/recurrent/formulas-device.h"

// A head's state, and a tile of its tokens, as padded lines of F32.
class Head {
public:
    Head(const DeltaProblem &p, const DeltaArgs &args, const Converters &convert, const Request &request, int head,
         float *scratch)
        : p_(p), args_(args), convert_(convert), request_(request), head_(head), keyPitch_(roundUp(p.keyDim, kPadding)),
          valuePitch_(roundUp(p.valueDim, kValuePadding)), bias_(scratch), keys_(bias_ + keyPitch_),
          queries_(keys_ + kTileTokens * keyPitch_), decays_(queries_ + kTileTokens * keyPitch_),
          values_(decays_ + kTileTokens * keyPitch_), state_(values_ + kTileTokens * valuePitch_) {
        if (p_.rule == Rule::kMamba2) skip_ = static_cast<const float *>(args_.skip)[head_];
        if (decaysChannels(p_.rule))
            load(bias_, p_.rule == Rule::kKimi ? Source{nullptr} : Source{&convert_.data}, args_.bias,
                 head_ * p_.biasPitch);
    }

protected:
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

    HWY_NOINLINE void prepare(int t, int token) {
        float *k = keys_ + t * keyPitch_, *q = queries_ + t * keyPitch_, *decay = decays_ + t * keyPitch_;
        loadScaled(k, args_.k, p_.k.of(request_, token, head_ / p_.group), 1);
        loadScaled(q, args_.q, p_.q.of(request_, token, head_ / p_.group), p_.scale);
        std::fill_n(values_ + (t + 1) * valuePitch_ - kValuePadding, kValuePadding, 0.0F);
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
        const float rate = std::exp(static_cast<const float *>(args_.logs)[head_ * p_.logStride]);
        if (p_.rule == Rule::kMamba2) {
            betas_[t] = firstLane(stepSize(V(betas_[t] + static_cast<const float *>(args_.bias)[head_])));
            return void(std::fill_n(decay, keyPitch_, std::exp(-rate * betas_[t])));
        }
        betas_[t] = firstLane(timesSigmoid(V(1), V(betas_[t])));
        load(decay, &convert_.gate, args_.g, gate);
        mapLines(
            decay, keyPitch_, [&](V logit, V bias) HWY_ATTR { return kimiDecay(logit, bias, rate, p_.lowerBound); },
            decay, bias_);
    }

    // They have replaced the values.
    HWY_INLINE void writeOutputs(int first, int tokens) const {
        for (int t = 0; t < tokens; ++t)
            convert_.data.narrow(args_.out, p_.out.of(request_, first + t, head_), values_ + t * valuePitch_,
                                 p_.valueDim);
    }

    const DeltaProblem &p_;
    const DeltaArgs &args_;
    const Converters &convert_;
    Request request_;
    int head_;
    int64_t keyPitch_, valuePitch_;
    float *bias_, *keys_, *queries_, *decays_, *values_, *state_;
    float betas_[kTileTokens];
    float skip_ = 0;
};

// Takes four rows of the state through a tile of tokens at a time, so that they stay in the first-level cache.
class RecurrentHead : Head {
public:
    using Head::Head;

    HWY_INLINE void run() {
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
                for (int t = 0; t < tokens; ++t) {
                    p_.rule == Rule::kRwkv     ? step<Rule::kRwkv>(rows, t, row)
                    : p_.rule == Rule::kMamba2 ? step<Rule::kMamba2>(rows, t, row)
                                               : step<Rule::kKimi>(rows, t, row);
                    if (p_.requests.keepsEveryState)
                        store(rows, row, p_.requests.slotAfter(args_.indices, request_, first + t));
                }
                if (isLast && !p_.requests.keepsEveryState) store(rows, row, request_.write);
            }
            writeOutputs(first, tokens);
            first += kTileTokens;
        } while (first < request_.length);
    }

private:
    HWY_INLINE void store(const float *rows, int row, int64_t slot) const {
        for (int r = 0; r < std::min(4, p_.valueDim - row) && slot >= 0; ++r)
            convert_.state.narrow(args_.final, p_.final.of(slot, head_, row + r), rows + r * keyPitch_, p_.keyDim,
                                  p_.final.column);
    }

    // Replaces the four values by their outputs. Once prepared, the gated rule is Kimi's.
    template <Rule kRule> HWY_INLINE void step(float *rows, int t, int row) const {
        constexpr bool kIsRwkv = kRule == Rule::kRwkv;
        const int64_t pitch = keyPitch_;
        const float *k = keys_ + t * pitch, *q = queries_ + t * pitch, *decay = decays_ + t * pitch;
        float *values = values_ + t * valuePitch_ + row;
        V sums[4]{}, gains[4];
        float dots[4];
        for (int64_t i = 0; i < pitch && kRule != Rule::kMamba2; i += V::kLanes) {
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
        if (recalls(kRule)) storeFourSums(sums, values);
        if (kRule == Rule::kMamba2) {
            storeFourSums(sums, dots);
            for (int r = 0; r < 4; ++r) values[r] = dots[r] + skip_ * values[r];
        }
    }
};

// The chunked form, in which a tile of tokens meets the state in three GEMMs. With S the state before the chunk, D(t)
// the product of its decays up to token t, and w(s, t) the key of token s times the decays from s + 1 to t:
//
//     u(t)   = beta(t) * (v(t) - S (D(t) k(t)) - the sum over s < t of (k(t) . w(s, t)) u(s))
//     out(t) = S (D(t) q(t)) + the sum over s <= t of (q(t) . w(s, t)) u(s)
//     S      = S D(last) + the sum over s of u(s) w(s, last)^T
//
// Decays are only multiplied, never divided, so strong ones do not overflow. The state is held transposed, in strips of
// a block of values, so that no sum runs across lanes and a strip stays in the first-level cache.
class ChunkedHead : Head {
public:
    using Head::Head;

    HWY_INLINE void run() {
        for (int first = 0; first < p_.valueDim; first += kStrip) loadStrip(first);
        for (int first = 0; first < request_.length; first += kTileTokens) {
            const int tokens = std::min(kTileTokens, request_.length - first);
            std::fill_n(totalDecay_, keyPitch_, 1.0F);
            for (int t = 0; t < tokens; ++t) {
                prepare(t, first + t);
                relate(t);
            }
            const int64_t unused = (roundUp(tokens, kRows) - tokens) * keyPitch_;
            for (float *lines : {keys_, queries_}) std::fill_n(lines + tokens * keyPitch_, unused, 0.0F);
            ahead_ = first + kTileTokens;
            for (int value = 0; value < p_.valueDim; value += kStrip)
                advanceStrip(value, tokens, first + 2 * kTileTokens);
            writeOutputs(first, tokens);
        }
        for (int first = 0; first < p_.valueDim; first += kStrip) storeStrip(first);
    }

private:
    static constexpr int kStrip = Block<V>::kSize;
    static constexpr int kRows = kHas32Registers ? 8 : 4; // Of a GEMM's register tile.
    static_assert(kValuePadding % kStrip == 0 && kPadding % kRows == 0 && kTileTokens % kRows == 0);

    static HWY_INLINE Block<V> lineOf(const float *lines, int64_t i) { return Whole<V>{i * kStrip}.load(lines); }
    static HWY_INLINE void setLine(float *lines, int64_t i, Block<V> x) { Whole<V>{i * kStrip}.store(x, lines); }
    static HWY_INLINE Block<V> plus(Block<V> sum, float factor, Block<V> x) {
        return {fma(V(factor), x.first, sum.first), fma(V(factor), x.second, sum.second)};
    }
    // What has decayed this far adds nothing, and would soon be subnormal, which is slow.
    static HWY_INLINE V flushed(V x) { return select(abs(x) < V(0x1p-100), V(0), x); }

    // sums[r] += the sum over i of a[r * rowStride + i * stepStride] * (line i of b)
    static HWY_INLINE void multiplyInto(Block<V> (&sums)[kRows], const float *a, int64_t rowStride, int64_t stepStride,
                                        const float *b, int steps) {
        for (int i = 0; i < steps; ++i, a += stepStride) {
            const Block<V> line = lineOf(b, i);
#pragma GCC unroll 8
            for (int r = 0; r < kRows; ++r) sums[r] = plus(sums[r], a[r * rowStride], line);
        }
    }

    HWY_INLINE float *stripOf(int firstValue) const { return state_ + firstValue * keyPitch_; }

    // The tile's lines are free at these times, and have room for the rows of a strip.
    HWY_INLINE void loadStrip(int first) const {
        std::fill_n(keys_, kStrip * keyPitch_, 0.0F);
        for (int r = 0; r < std::min(kStrip, p_.valueDim - first); ++r)
            convert_.state.widen(keys_ + r * keyPitch_, args_.initial, p_.initial.of(request_.read, head_, first + r),
                                 p_.keyDim, p_.initial.column);
        transposeTile(stripOf(first), kStrip, keys_, keyPitch_, kStrip, keyPitch_);
    }
    HWY_INLINE void storeStrip(int first) const {
        transposeTile(keys_, keyPitch_, stripOf(first), kStrip, keyPitch_, kStrip);
        for (int r = 0; r < std::min(kStrip, p_.valueDim - first); ++r)
            convert_.state.narrow(args_.final, p_.final.of(request_.write, head_, first + r), keys_ + r * keyPitch_,
                                  p_.keyDim, p_.final.column);
    }

    // Brings w and D up to token t, takes its products with w, and multiplies its key and its query by D.
    HWY_NOINLINE void relate(int t) {
        const int64_t pitch = keyPitch_;
        float *k = keys_ + t * pitch, *q = queries_ + t * pitch;
        const float *decay = decays_ + t * pitch;
        for (int s = 0; s < t; s += 2) {
            float *first = decayedKeys_ + s * pitch, *second = decayedKeys_ + std::min(s + 1, t - 1) * pitch;
            V sums[4]{};
            for (int64_t i = 0; i < pitch; i += V::kLanes) {
                const V kept = loadVec<V>(decay + i), key = loadVec<V>(k + i), query = loadVec<V>(q + i);
                const V a = flushed(loadVec<V>(first + i) * kept), b = flushed(loadVec<V>(second + i) * kept);
                storeVec(a, first + i);
                storeVec(b, second + i);
                sums[0] = fma(a, key, sums[0]);
                sums[1] = fma(a, query, sums[1]);
                sums[2] = fma(b, key, sums[2]);
                sums[3] = fma(b, query, sums[3]);
            }
            storeFourSums(sums, &products_[t][2 * s]);
        }
        products_[t][2 * t + 1] = sumOfLines(
            pitch, [](V a, V b) HWY_ATTR { return a * b; }, k, q);
        for (int64_t i = 0; i < pitch; i += V::kLanes) {
            const V total = flushed(loadVec<V>(totalDecay_ + i) * loadVec<V>(decay + i)), key = loadVec<V>(k + i);
            storeVec(total, totalDecay_ + i);
            storeVec(key, decayedKeys_ + t * pitch + i);
            storeVec(key * total, k + i);
            storeVec(loadVec<V>(q + i) * total, q + i);
        }
    }

    // Line t of the result is the strip's part of S times line t of `lines`.
    HWY_NOINLINE void readStrip(float *result, const float *strip, const float *lines, int tokens) const {
        for (int t = 0; t < tokens; t += kRows) {
            Block<V> sums[kRows]{};
            multiplyInto(sums, lines + t * keyPitch_, keyPitch_, 1, strip, p_.keyDim);
#pragma GCC unroll 8
            for (int r = 0; r < kRows; ++r) setLine(result, t + r, sums[r]);
        }
    }

    // A head's tokens lie far apart, so the hardware does not foresee them.
    HWY_INLINE void prefetchNextToken(int end) {
        if (ahead_ >= std::min(end, request_.length)) return;
        const auto fetch = [&](const void *tensor, const Strides &strides, int head, int64_t size, int64_t count) {
            prefetchSpan(static_cast<const char *>(tensor) + strides.of(request_, ahead_, head) * size, count * size);
        };
        const int64_t size = sizeOf(p_.dtype), gateSize = sizeOf(p_.gateDtype);
        fetch(args_.k, p_.k, head_ / p_.group, size, p_.keyDim);
        fetch(args_.q, p_.q, head_ / p_.group, size, p_.keyDim);
        fetch(args_.v, p_.v, head_, size, p_.valueDim);
        fetch(args_.out, p_.out, head_, size, p_.valueDim);
        fetch(args_.g, p_.g, head_, gateSize, p_.rule == Rule::kKimi ? p_.keyDim : 1);
        fetch(args_.beta, p_.beta, head_, gateSize, 1);
        ++ahead_;
    }

    // Meanwhile it prefetches some of the tokens before `end`.
    HWY_NOINLINE void advanceStrip(int firstValue, int tokens, int end) {
        float *strip = stripOf(firstValue);
        HWY_ALIGN float updates[kTileTokens * kStrip], outputs[kTileTokens * kStrip];
        const bool isMamba = p_.rule == Rule::kMamba2;
        if (!isMamba) readStrip(updates, strip, keys_, tokens);
        readStrip(outputs, strip, queries_, tokens);

        for (int t = 0; t < tokens; ++t) {
            Block<V> recalled = isMamba ? Block<V>{} : lineOf(updates, t), out = lineOf(outputs, t);
            for (int s = 0; s < t; ++s) {
                const Block<V> earlier = lineOf(updates, s);
                if (!isMamba) recalled = plus(recalled, products_[t][2 * s], earlier);
                out = plus(out, products_[t][2 * s + 1], earlier);
            }
            float *values = values_ + t * valuePitch_ + firstValue;
            const Block<V> update =
                map([&](V v, V old) HWY_ATTR { return V(betas_[t]) * (v - old); }, lineOf(values, 0), recalled);
            setLine(updates, t, update);
            if (isMamba) out = plus(out, skip_, lineOf(values, 0));
            setLine(values, 0, plus(out, products_[t][2 * t + 1], update));
        }

        for (int j = 0; j < p_.keyDim; j += kRows) {
            if (j % (4 * kRows) == 0) prefetchNextToken(end);
            Block<V> sums[kRows]{};
            multiplyInto(sums, decayedKeys_ + j, 1, keyPitch_, updates, tokens);
#pragma GCC unroll 8
            for (int r = 0; r < kRows; ++r)
                setLine(strip, j + r, plus(sums[r], totalDecay_[j + r], lineOf(strip, j + r)));
        }
    }

    float *decayedKeys_ = state_ + keyPitch_ * valuePitch_; // w
    float *totalDecay_ = decayedKeys_ + kTileTokens * keyPitch_;
    int ahead_ = 0;
    float products_[kTileTokens][2 * kTileTokens]; // For each s, those of w(s, t) with the key and with the query.
};

void deltaRule(const DeltaProblem &p, const DeltaArgs &args, const Converters &convert, int64_t index, int head,
               float *scratch) {
    constexpr int kLeastChunkedTokens = kTileTokens; // Fewer do not repay transposing the state.
    const Request request = p.requests.at(args.indices, index);
    if (!request.hasState) return writeZeros(convert.data, args.out, p.out, request, head, 0, p.valueDim);
    if (p.rule != Rule::kRwkv && !p.requests.keepsEveryState && request.length >= kLeastChunkedTokens)
        return ChunkedHead(p, args, convert, request, head, scratch).run();
    RecurrentHead(p, args, convert, request, head, scratch).run();
}

DeltaKernel deltaKernel() { return &deltaRule; }

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

recurrent::DeltaKernel recurrent::deltaKernelFor(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, deltaKernel)();
}

} // namespace infini
#endif
