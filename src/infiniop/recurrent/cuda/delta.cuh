// A group of kLanes lanes keeps kRows rows of a state in registers. The groups of a block each prepare one token of a
// tile in shared memory, and then all go through the tile while the next one is on its way.
#pragma once

#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// A lane's share of a row of keys: two runs of eight.
template <class T, int kLanes> struct Share {
    static constexpr int kSize = kPackSize<T>, kPacks = kKeysPerLane / kSize;
    Pack<T> packs[kPacks];

    static INFINI_INLINE int firstOf(int pack) {
        return (pack * kSize / 8 * kLanes + threadIdx.x % kLanes) * 8 + pack * kSize % 8;
    }

    // kWhole promises dense, aligned rows of whole packs. A width of 0 gives zeros.
    template <bool kWhole> static INFINI_INLINE Share load(const T *row, I64 stride, int width) {
        Share share;
#pragma unroll
        for (int p = 0; p < kPacks; ++p) {
            if constexpr (kWhole) share.packs[p] = firstOf(p) < width ? loadAligned(row + firstOf(p)) : Pack<T>{};
            if constexpr (!kWhole) share.packs[p] = Slot<T>(firstOf(p), width).load(row, stride);
        }
        return share;
    }

    template <bool kWhole>
    static INFINI_INLINE void store(const float (&values)[kKeysPerLane], T *row, I64 stride, int width) {
#pragma unroll
        for (int p = 0; p < kPacks; ++p) {
            const Pack<T> pack = Pack<T>::from([&](int i) { return values[p * kSize + i]; });
            if (kWhole && firstOf(p) < width) storeAligned(pack, row + firstOf(p));
            if (!kWhole) Slot<T>(firstOf(p), width).store(pack, row, stride);
        }
    }

    INFINI_INLINE float operator[](int i) const { return packs[i / kSize][i % kSize]; }
};

// The same in shared memory, where neighbouring lanes have neighbouring packs.
template <int kLanes> struct SharedShares {
    float4 quads[kKeysPerLane / 4][kLanes];

    template <class Value> INFINI_INLINE void set(Value value) {
#pragma unroll
        for (int i = 0; i < kKeysPerLane; i += 4)
            quads[i / 4][threadIdx.x % kLanes] = {value(i), value(i + 1), value(i + 2), value(i + 3)};
    }
    INFINI_INLINE void get(float (&values)[kKeysPerLane]) const {
#pragma unroll
        for (int i = 0; i < kKeysPerLane; i += 4) {
            const float4 quad = quads[i / 4][threadIdx.x % kLanes];
            values[i] = quad.x, values[i + 1] = quad.y, values[i + 2] = quad.z, values[i + 3] = quad.w;
        }
    }
};

template <int kLanes, class Term> INFINI_INLINE float sumOverKeys(Term term) {
    float sums[4] = {};
#pragma unroll
    for (int i = 0; i < kKeysPerLane; ++i) sums[i % 4] += term(i);
    return reduceLanes<kLanes>((sums[0] + sums[1]) + (sums[2] + sums[3]), Plus());
}

// S is the type of the state, and G that of a decay for each column.
template <Rule kRule, class T, class S, class G, int kLanes, int kRows, bool kWhole>
__global__ __launch_bounds__(kThreads) void followDeltaRule(const __grid_constant__ Delta p,
                                                            const __grid_constant__ DeltaArgs args) {
    constexpr int kGroups = kThreads / kLanes, kBlockRows = kGroups * kRows;
    constexpr int kValues = (kBlockRows + kLanes - 1) / kLanes; // That a lane loads and stores for its group's token.
    __shared__ SharedShares<kLanes> keys[kGroups], queries[kGroups], decays[kRule == Rule::kGated ? 1 : kGroups];
    __shared__ float2 scalars[kGroups];
    __shared__ float values[kGroups][kBlockRows + 1]; // And then the outputs
    const int lane = threadIdx.x % kLanes, group = threadIdx.x / kLanes;
    const unsigned slabs = (p.values + kBlockRows - 1) / kBlockRows;
    const int firstRow = blockIdx.x % slabs * kBlockRows;
    const int head = blockIdx.x / slabs % p.heads, keyHead = head / p.group;
    awaitPreviousKernel();

    const Request request = p.requests.at(args.indices, blockIdx.x / slabs / p.heads);
    const auto forEachValue = [&](int token, auto visit) {
#pragma unroll
        for (int i = 0; i < kValues; ++i) {
            const int row = lane + i * kLanes;
            if (row < kBlockRows) visit(i, row, token < request.length && firstRow + row < p.values);
        }
    };
    struct {
        Share<T, kLanes> q, k;
        Share<G, kLanes> g;
        T v[kValues];
        float gate, beta;
    } next;
    const auto fetch = [&](int token) {
        const int width = token < request.length ? p.keys : 0;
        next.q =
            next.q.template load<kWhole>(static_cast<const T *>(args.q) + p.q.of(request, token, keyHead), 1, width);
        next.k =
            next.k.template load<kWhole>(static_cast<const T *>(args.k) + p.k.of(request, token, keyHead), 1, width);
        if constexpr (kRule != Rule::kGated)
            next.g =
                next.g.template load<kWhole>(static_cast<const G *>(args.g) + p.g.of(request, token, head), 1, width);
        if constexpr (kRule == Rule::kGated)
            next.gate = width > 0 ? widen(static_cast<const G *>(args.g)[p.g.of(request, token, head)]) : 0;
        if constexpr (kRule != Rule::kRwkv)
            next.beta = width > 0 ? widen(static_cast<const G *>(args.beta)[p.beta.of(request, token, head)]) : 0;
        const T *v = static_cast<const T *>(args.v) + p.v.of(request, token, head) + firstRow;
        forEachValue(token, [&](int i, int row, bool exists) { next.v[i] = exists ? v[row] : T{}; });
    };
    const auto prepare = [&] {
        float ofKey = 1, ofQuery = p.scale, beta = 0;
        if (p.normalises) {
            ofKey = inverseLength(sumOverKeys<kLanes>([&](int i) { return next.k[i] * next.k[i]; }));
            ofQuery *= inverseLength(sumOverKeys<kLanes>([&](int i) { return next.q[i] * next.q[i]; }));
        }
        keys[group].set([&](int i) { return next.k[i] * ofKey; });
        queries[group].set([&](int i) { return next.q[i] * ofQuery; });
        if constexpr (kRule == Rule::kKimi) {
            const auto bias = Share<float, kLanes>::template load<kWhole>(
                static_cast<const float *>(args.bias) + head * p.biasPitch, 1, p.keys);
            const float rate = exp(static_cast<const float *>(args.logs)[head * p.logStride]);
            decays[group].set([&](int i) { return kimiDecay(next.g[i], bias[i], rate, p.lowerBound); });
            beta = timesSigmoid(1.0F, next.beta);
        } else if constexpr (kRule == Rule::kRwkv) {
            const auto bonus = Share<T, kLanes>::template load<kWhole>(
                static_cast<const T *>(args.bias) + head * p.biasPitch, 1, p.keys);
            decays[group].set([&](int i) { return rwkvDecay(next.g[i]); });
            beta = sumOverKeys<kLanes>([&](int i) { return next.q[i] * bonus[i] * next.k[i]; });
        }
        if (lane == 0) scalars[group] = kRule == Rule::kGated ? float2{exp(next.gate), next.beta} : float2{1, beta};
        forEachValue(0, [&](int i, int row, bool /*exists*/) { values[group][row] = widen(next.v[i]); });
    };
    const auto widthOf = [&](int r) {
        return request.hasState && firstRow + group * kRows + r < p.values ? p.keys : 0;
    };

    Share<S, kLanes> stored[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
        stored[r] = stored[r].template load<kWhole>(static_cast<const S *>(args.initial) +
                                                        p.initial.of(request.read, head, firstRow + group * kRows + r),
                                                    p.initial.column, widthOf(r));
    }
    // The first pass only fetches.
    float state[kRows][kKeysPerLane];
#pragma unroll 1
    for (int first = -kGroups; first < request.length; first += kGroups) {
        if (first >= 0) prepare();
        if (first + kGroups < request.length) fetch(first + kGroups + group);
        if (first < 0) {
#pragma unroll
            for (int i = 0; i < kRows * kKeysPerLane; ++i)
                state[i / kKeysPerLane][i % kKeysPerLane] = stored[i / kKeysPerLane][i % kKeysPerLane];
            continue;
        }
        __syncthreads();
#pragma unroll(kRows > 2 ? 1 : 2)
        for (int t = 0; t < min(kGroups, request.length - first); ++t) {
            float k[kKeysPerLane], q[kKeysPerLane], decay[kKeysPerLane], outputs[kRows];
            keys[t].get(k);
            queries[t].get(q);
            if constexpr (kRule != Rule::kGated) decays[t].get(decay);
            const float2 scalar = scalars[t];
#pragma unroll
            for (int r = 0; r < kRows; ++r) {
                float(&row)[kKeysPerLane] = state[r];
                float gain = values[t][group * kRows + r];
                if constexpr (kRule == Rule::kRwkv)
                    outputs[r] = fmaf(gain, scalar.y, sumOverKeys<kLanes>([&](int i) { return row[i] * q[i]; }));
#pragma unroll
                for (int i = 0; i < kKeysPerLane; ++i) row[i] *= kRule == Rule::kGated ? scalar.x : decay[i];
                if constexpr (kRule != Rule::kRwkv)
                    gain = scalar.y * (gain - sumOverKeys<kLanes>([&](int i) { return row[i] * k[i]; }));
#pragma unroll
                for (int i = 0; i < kKeysPerLane; ++i) row[i] = fmaf(gain, k[i], row[i]);
                if constexpr (kRule != Rule::kRwkv)
                    outputs[r] = sumOverKeys<kLanes>([&](int i) { return row[i] * q[i]; });
            }
            __syncwarp();
#pragma unroll
            for (int r = 0; r < kRows; ++r) {
                if (lane == 0) values[t][group * kRows + r] = outputs[r];
            }
        }
        __syncthreads();
        T *out = static_cast<T *>(args.out) + p.out.of(request, first + group, head) + firstRow;
        forEachValue(first + group, [&](int /*i*/, int row, bool exists) {
            if (exists) out[row] = narrow<T>(request.hasState ? values[group][row] : 0.0F);
        });
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
        Share<S, kLanes>::template store<kWhole>(
            state[r], static_cast<S *>(args.final) + p.final.of(request.write, head, firstRow + group * kRows + r),
            p.final.column, widthOf(r));
    }
}

} // namespace infini::recurrent
