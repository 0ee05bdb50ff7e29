// A group of kLanes lanes keeps kRows rows of a state in registers.
#pragma once

#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// A lane's fragment of a row of keys: two runs of eight.
template <class T, int kLanes> struct RowFragment {
    static constexpr int kSize = kPackSize<T>, kPacks = kKeysPerLane / kSize;
    Pack<T> packs[kPacks];

    static INFINI_INLINE int firstOf(int pack) {
        return (pack * kSize / 8 * kLanes + threadIdx.x % kLanes) * 8 + pack * kSize % 8;
    }

    // kVectorized promises dense, aligned rows of whole packs. A width of 0 gives zeros.
    template <bool kVectorized> static INFINI_INLINE RowFragment load(const T *row, I64 stride, int width) {
        RowFragment fragment;
#pragma unroll
        for (int p = 0; p < kPacks; ++p) {
            if constexpr (kVectorized)
                fragment.packs[p] = firstOf(p) < width ? loadAligned(row + firstOf(p)) : Pack<T>{};
            if constexpr (!kVectorized) fragment.packs[p] = Slot<T>(firstOf(p), width).load(row, stride);
        }
        return fragment;
    }

    template <bool kVectorized>
    static INFINI_INLINE void store(const float (&values)[kKeysPerLane], T *row, I64 stride, int width) {
#pragma unroll
        for (int p = 0; p < kPacks; ++p) {
            const Pack<T> pack = Pack<T>::from([&](int i) { return values[p * kSize + i]; });
            if (kVectorized && firstOf(p) < width) storeAligned(pack, row + firstOf(p));
            if (!kVectorized) Slot<T>(firstOf(p), width).store(pack, row, stride);
        }
    }

    INFINI_INLINE float operator[](int i) const { return packs[i / kSize][i % kSize]; }
};

// The same in shared memory, where neighbouring lanes have neighbouring packs.
template <int kLanes> struct SharedRow {
    float4 quads[kKeysPerLane / 4][kLanes];

    INFINI_INLINE void set(const float (&values)[kKeysPerLane]) {
#pragma unroll
        for (int i = 0; i < kKeysPerLane; i += 4)
            quads[i / 4][threadIdx.x % kLanes] = {values[i], values[i + 1], values[i + 2], values[i + 3]};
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

// What a token does to every row of a head's state: a lane's fragment of it.
template <Rule kRule, int kLanes> struct Token {
    float k[kKeysPerLane], q[kKeysPerLane], decay[kKeysPerLane];
    float2 scalars; // A decay for all columns, and beta.

    // Returns the row's output. Only Mamba-2 has a skip.
    INFINI_INLINE float advance(float (&row)[kKeysPerLane], float value, float skip) const {
        float output;
        if constexpr (kRule == Rule::kRwkv)
            output = fmaf(value, scalars.y, sumOverKeys<kLanes>([&](int i) { return row[i] * q[i]; }));
#pragma unroll
        for (int i = 0; i < kKeysPerLane; ++i) row[i] *= decaysChannels(kRule) ? decay[i] : scalars.x;
        float gain = value;
        if constexpr (recalls(kRule)) gain -= sumOverKeys<kLanes>([&](int i) { return row[i] * k[i]; });
        if constexpr (kRule != Rule::kRwkv) gain *= scalars.y;
#pragma unroll
        for (int i = 0; i < kKeysPerLane; ++i) row[i] = fmaf(gain, k[i], row[i]);
        if constexpr (kRule != Rule::kRwkv) output = sumOverKeys<kLanes>([&](int i) { return row[i] * q[i]; });
        return kRule == Rule::kMamba2 ? fmaf(skip, value, output) : output;
    }
};

// The same as it is stored. G is the type of the gates.
template <Rule kRule, class T, class G, int kLanes, bool kVectorized> struct StoredToken {
    RowFragment<T, kLanes> q, k;
    RowFragment<G, kLanes> g;
    G gate, beta;

    INFINI_INLINE void fetch(const Delta &p, const DeltaArgs &args, const Request &request, int token, int head) {
        const int width = token < request.length ? p.keyDim : 0, keyHead = head / p.group;
        q = q.template load<kVectorized>(static_cast<const T *>(args.q) + p.q.of(request, token, keyHead), 1, width);
        k = k.template load<kVectorized>(static_cast<const T *>(args.k) + p.k.of(request, token, keyHead), 1, width);
        const G *gates = static_cast<const G *>(args.g) + p.g.of(request, token, head);
        if constexpr (decaysChannels(kRule)) g = g.template load<kVectorized>(gates, 1, width);
        if constexpr (!decaysChannels(kRule)) gate = width > 0 ? *gates : G{};
        if constexpr (kRule != Rule::kRwkv)
            beta = width > 0 ? static_cast<const G *>(args.beta)[p.beta.of(request, token, head)] : G{};
    }

    INFINI_INLINE Token<kRule, kLanes> prepared(const Delta &p, const DeltaArgs &args, int head) const {
        Token<kRule, kLanes> token;
        float ofKey = 1, ofQuery = p.scale;
        if (p.normalises) {
            ofKey = inverseNorm(sumOverKeys<kLanes>([&](int i) { return k[i] * k[i]; }));
            ofQuery *= inverseNorm(sumOverKeys<kLanes>([&](int i) { return q[i] * q[i]; }));
        }
#pragma unroll
        for (int i = 0; i < kKeysPerLane; ++i) token.k[i] = k[i] * ofKey, token.q[i] = q[i] * ofQuery;
        if constexpr (kRule == Rule::kKimi) {
            const auto bias = RowFragment<float, kLanes>::template load<kVectorized>(
                static_cast<const float *>(args.bias) + head * p.biasPitch, 1, p.keyDim);
            const float rate = exp(static_cast<const float *>(args.logs)[head * p.logStride]);
#pragma unroll
            for (int i = 0; i < kKeysPerLane; ++i) token.decay[i] = kimiDecay(g[i], bias[i], rate, p.lowerBound);
            token.scalars = {1, timesSigmoid(1.0F, widen(beta))};
        } else if constexpr (kRule == Rule::kRwkv) {
            const auto bonus = RowFragment<T, kLanes>::template load<kVectorized>(
                static_cast<const T *>(args.bias) + head * p.biasPitch, 1, p.keyDim);
#pragma unroll
            for (int i = 0; i < kKeysPerLane; ++i) token.decay[i] = rwkvDecay(g[i]);
            token.scalars = {1, sumOverKeys<kLanes>([&](int i) { return q[i] * bonus[i] * k[i]; })};
        } else {
            const float2 gates = gatesOfHead<kRule>(p, args, head, widen(gate), widen(beta));
            token.scalars = {exp(gates.x), gates.y};
        }
        return token;
    }
};

// A block's rows of one state, whose type is S. Each group has kRows of them.
template <class S, int kLanes, int kRows, bool kVectorized> struct StateBlock {
    static constexpr int kGroups = kThreads / kLanes, kBlockRows = kGroups * kRows;
    const Delta &p;
    const DeltaArgs &args;
    int firstRow, head;
    Request request;

    INFINI_INLINE StateBlock(const Delta &p, const DeltaArgs &args) : p(p), args(args) {
        const unsigned blocksPerHead = (p.valueDim + kBlockRows - 1) / kBlockRows;
        firstRow = blockIdx.x % blocksPerHead * kBlockRows;
        head = blockIdx.x / blocksPerHead % p.heads;
        request = p.requests.at(args.indices, blockIdx.x / blocksPerHead / p.heads);
    }

    INFINI_INLINE int rowOf(int r) const { return firstRow + threadIdx.x / kLanes * kRows + r; }
    INFINI_INLINE int widthOf(int r) const { return request.hasState && rowOf(r) < p.valueDim ? p.keyDim : 0; }

    INFINI_INLINE RowFragment<S, kLanes> load(int r) const {
        const S *first = static_cast<const S *>(args.initial) + p.initial.of(request.read, head, rowOf(0));
        return RowFragment<S, kLanes>::template load<kVectorized>(first + r * p.initial.row, p.initial.column,
                                                                  widthOf(r));
    }
    INFINI_INLINE void store(I64 slot, int r, const float (&row)[kKeysPerLane]) const {
        S *first = static_cast<S *>(args.final) + p.final.of(slot, head, rowOf(0));
        RowFragment<S, kLanes>::template store<kVectorized>(row, first + r * p.final.row, p.final.column, widthOf(r));
    }
};

// For one token of each request. Rows wait packed, so that many are on their way from memory.
template <Rule kRule, class T, class S, class G, int kLanes, int kRows, bool kVectorized>
__global__ __launch_bounds__(kThreads) void deltaDecode(const __grid_constant__ Delta p,
                                                        const __grid_constant__ DeltaArgs args) {
    awaitPreviousKernel();
    const StateBlock<S, kLanes, kRows, kVectorized> block(p, args);
    RowFragment<S, kLanes> stored[kRows];
    T values[kRows];
    const T *v = static_cast<const T *>(args.v) + p.v.of(block.request, 0, block.head);
    StoredToken<kRule, T, G, kLanes, kVectorized> fetched;
    fetched.fetch(p, args, block.request, 0, block.head);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
        stored[r] = block.load(r);
        values[r] = block.rowOf(r) < p.valueDim ? v[block.rowOf(r)] : T{};
    }
    const float skip = skipOfHead<kRule>(args, block.head);
    __syncwarp(); // Keeps the compiler from putting off loads.

    const Token<kRule, kLanes> token = fetched.prepared(p, args, block.head);
    T *out = static_cast<T *>(args.out) + p.out.of(block.request, 0, block.head);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
        float row[kKeysPerLane];
#pragma unroll
        for (int i = 0; i < kKeysPerLane; ++i) row[i] = stored[r][i];
        const float output = token.advance(row, widen(values[r]), skip);
        block.store(block.request.write, r, row);
        if (threadIdx.x % kLanes == 0 && block.rowOf(r) < p.valueDim)
            out[block.rowOf(r)] = narrow<T>(block.request.hasState ? output : 0.0F);
    }
}

// The groups of a block each prepare one token of a tile in shared memory, and then all go through the tile while the
// next one is on its way.
template <Rule kRule, class T, class S, class G, int kLanes, int kRows, bool kVectorized, bool kKeepsEveryState = false>
__global__ __launch_bounds__(kThreads) void deltaPrefill(const __grid_constant__ Delta p,
                                                         const __grid_constant__ DeltaArgs args) {
    constexpr int kGroups = kThreads / kLanes, kBlockRows = kGroups * kRows;
    constexpr int kValues = (kBlockRows + kLanes - 1) / kLanes; // That a lane loads and stores for its group's token.
    __shared__ SharedRow<kLanes> keys[kGroups], queries[kGroups], decays[decaysChannels(kRule) ? kGroups : 1];
    __shared__ float2 scalars[kGroups];
    __shared__ I64 slots[kGroups];
    __shared__ float values[kGroups][kBlockRows + 1]; // And then the outputs
    const int lane = threadIdx.x % kLanes, group = threadIdx.x / kLanes;
    awaitPreviousKernel();

    const StateBlock<S, kLanes, kRows, kVectorized> block(p, args);
    const Request &request = block.request;
    const auto forEachValue = [&](int token, auto visit) {
#pragma unroll
        for (int i = 0; i < kValues; ++i) {
            const int row = lane + i * kLanes;
            if (row < kBlockRows) visit(i, row, token < request.length && block.firstRow + row < p.valueDim);
        }
    };
    StoredToken<kRule, T, G, kLanes, kVectorized> next;
    T nextValues[kValues];
    I64 nextSlot = -1;
    const float skip = skipOfHead<kRule>(args, block.head);
    const auto fetch = [&](int token) {
        next.fetch(p, args, request, token, block.head);
        const T *v = static_cast<const T *>(args.v) + p.v.of(request, token, block.head) + block.firstRow;
        forEachValue(token, [&](int i, int row, bool exists) { nextValues[i] = exists ? v[row] : T{}; });
        if (kKeepsEveryState && token < request.length) nextSlot = p.requests.slotAfter(args.indices, request, token);
    };
    const auto prepare = [&] {
        const Token<kRule, kLanes> token = next.prepared(p, args, block.head);
        keys[group].set(token.k);
        queries[group].set(token.q);
        if constexpr (decaysChannels(kRule)) decays[group].set(token.decay);
        if (lane == 0) scalars[group] = token.scalars;
        if (kKeepsEveryState && lane == 0) slots[group] = nextSlot;
        forEachValue(0, [&](int i, int row, bool /*exists*/) { values[group][row] = widen(nextValues[i]); });
    };

    RowFragment<S, kLanes> stored[kRows];
#pragma unroll
    for (int r = 0; r < kRows; ++r) stored[r] = block.load(r);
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
#pragma unroll 2
        for (int t = 0; t < min(kGroups, request.length - first); ++t) {
            Token<kRule, kLanes> token;
            keys[t].get(token.k);
            queries[t].get(token.q);
            if constexpr (decaysChannels(kRule)) decays[t].get(token.decay);
            token.scalars = scalars[t];
            float outputs[kRows];
#pragma unroll
            for (int r = 0; r < kRows; ++r) outputs[r] = token.advance(state[r], values[t][group * kRows + r], skip);
            __syncwarp();
#pragma unroll
            for (int r = 0; r < kRows; ++r) {
                if (lane == 0) values[t][group * kRows + r] = outputs[r];
                if (kKeepsEveryState && slots[t] >= 0) block.store(slots[t], r, state[r]);
            }
        }
        __syncthreads();
        T *out = static_cast<T *>(args.out) + p.out.of(request, first + group, block.head) + block.firstRow;
        forEachValue(first + group, [&](int /*i*/, int row, bool exists) {
            if (exists) out[row] = narrow<T>(request.hasState ? values[group][row] : 0.0F);
        });
    }
#pragma unroll
    for (int r = 0; r < kRows && !kKeepsEveryState; ++r) block.store(request.write, r, state[r]);
}

} // namespace infini::recurrent
