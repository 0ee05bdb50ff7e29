// Two radix selects over a chain of kernels, each with a block for every chunk of a row. findMaxima comes first. Each
// countDigits step then tallies one more digit of the keys: first towards the k-th greatest logit, then towards the one
// at which the mass reaches its limit. finish turns that value into an index.
#pragma once

#include "infiniop/sort/radix/cuda/select.cuh"
#include "infiniop/sort/sample/cuda/keys.cuh"
#include "infiniop/sort/sample/cuda/params.h"

namespace infini::sample {

template <class T> inline constexpr int kDigits = Keys<T>::kBits / kDigitBits;

// Gives all threads the value of the one for which `isSource` holds.
template <class Value> INFINI_INLINE Value broadcast(Value value, bool isSource) {
    __shared__ Value shared;
    __syncthreads();
    if (isSource) shared = value;
    __syncthreads();
    return shared;
}

struct Best {
    U64 key;
    I64 index;
};

// Over the block: the greatest key, and its lowest index.
INFINI_INLINE Best bestOf(Best own) {
    __shared__ U64 exchange[2][kThreads / 32];
    U64 key[] = {own.key};
    reduceGroup<kThreads>(key, exchange[0], [](U64 a, U64 b) { return max(a, b); });
    U64 index[] = {own.key == key[0] ? U64(own.index) : ~U64(0)};
    reduceGroup<kThreads>(index, exchange[1], [](U64 a, U64 b) { return min(a, b); });
    return {key[0], I64(index[0])};
}

template <class T> struct Row {
    const Params &params;
    int number;
    const T *logits;
    RowScratch &scratch;
    Choice choice;

    INFINI_INLINE Row(const Params &params, int number)
        : params(params), number(number), logits(static_cast<const T *>(params.logits) + number * params.layout.pitch),
          scratch(params.scratch[number]), choice(params.choices[number]) {}

    INFINI_INLINE I64 chunkEnd(int chunk) const {
        return min((chunk + 1) * params.chunkSize, params.layout.vocabulary);
    }
    INFINI_INLINE unsigned *lastCounts(int chunk) const {
        return params.lastCounts + (number * params.chunks + chunk) * kBins;
    }

    // Calls visit(key, index) for this thread's share of the tile that starts at `first`, in order.
    template <class Visit> INFINI_INLINE void forEachInTile(I64 first, I64 end, Visit visit) const {
        T held[kTileSize / kThreads];
#pragma unroll
        for (int i = 0; i < kTileSize / kThreads; ++i)
            held[i] = logits[min(first + i * kThreads + threadIdx.x, end - 1)];
#pragma unroll
        for (int i = 0; i < kTileSize / kThreads; ++i) {
            const I64 index = first + i * kThreads + threadIdx.x;
            if (index < end) visit(Keys<T>::of(held[i]), index);
        }
    }

    INFINI_INLINE Best best() const {
        const int chunk = min(int(threadIdx.x), params.chunks - 1);
        return bestOf({scratch.chunkKeys[chunk], scratch.chunkIndices[chunk]});
    }

    INFINI_INLINE U64 weightOf(U64 key, U64 greatest) const {
        return Keys<T>::weightOf(key, greatest, choice.temperature, params.weightBits);
    }

    // Adds the digit at which the search's target is reached. Thread 0 has the bin of the greatest keys.
    INFINI_INLINE Search refine(Search search, int histogram, bool byCount) const {
        const int digit = kBins - 1 - threadIdx.x;
        const Tally own = scratch.histograms[histogram][digit];
        if (byCount) search.passedMass += sumOverEarlierThreads(own.mass);
        return sort::withNextDigit(search, digit, byCount ? own.count : own.mass);
    }

    // The first step of the search by mass. The steps between 0 and it search by count, if any row needs that.
    INFINI_INLINE int firstMassStep() const { return params.steps - (kDigits<T> - 1); }

    // The search that `step` goes on with. Step 0 has none.
    INFINI_INLINE Search searchAt(int step, U64 greatest) const {
        if (step > firstMassStep()) return refine(scratch.searches[step - 1], step - 1, false);
        const U64 k = choice.topK > 0 ? choice.topK : params.layout.vocabulary;
        Search byCount = step == 1 ? Search{{0, k}, 0} : scratch.searches[step - 1];
        if (firstMassStep() > 1) byCount = refine(byCount, step - 1, true);
        if (step < firstMassStep()) return byCount;

        const U64 own = scratch.histograms[0][threadIdx.x].mass;
        const U64 ofAll = broadcast(sumOverEarlierThreads(own) + own, threadIdx.x == kThreads - 1);
        const U64 ofTopK =
            firstMassStep() > 1 ? byCount.passedMass + byCount.target * weightOf(byCount.prefix, greatest) : ofAll;
        const U64 limit = U64(ceil(choice.limit(double(ofTopK), double(ofAll))));
        return refine({{0, max(min(limit, ofTopK), U64(1))}, 0}, 0, false);
    }
};

template <class T> __global__ __launch_bounds__(kThreads) void findMaxima(const __grid_constant__ Params params) {
    const Row<T> row(params, blockIdx.x / params.chunks);
    const int chunk = blockIdx.x % params.chunks;
    awaitPreviousKernel();

    Best best{0, 0};
    for (I64 first = chunk * params.chunkSize; first < row.chunkEnd(chunk); first += kTileSize) {
        row.forEachInTile(first, row.chunkEnd(chunk), [&](U64 key, I64 index) {
            best = key > best.key ? Best{key, index} : best;
        });
    }
    best = bestOf(best);
    if (threadIdx.x == 0) row.scratch.chunkKeys[chunk] = best.key, row.scratch.chunkIndices[chunk] = best.index;
    for (int step = chunk; step < params.steps; step += params.chunks) row.scratch.histograms[step][threadIdx.x] = {};
}

template <class T> __global__ __launch_bounds__(kThreads) void countDigits(const __grid_constant__ Params params) {
    // Shared memory has no fast 64-bit addition, so a weight goes in two parts, whose sums over a tile fit 32 bits.
    constexpr int kLowBits = 20;
    __shared__ unsigned counts[kBins], lows[kBins], highs[kBins];
    const Row<T> row(params, blockIdx.x / params.chunks);
    const int chunk = blockIdx.x % params.chunks;
    const int step = params.step;
    const int known = step < row.firstMassStep() ? step : step - row.firstMassStep() + 1; // Digits.
    const int shift = (kDigits<T> - 1 - known) * kDigitBits;
    awaitPreviousKernel();

    if (row.choice.isGreedy()) return;
    const U64 greatest = row.best().key;
    const Search search = step > 0 ? row.searchAt(step, greatest) : Search{};
    if (chunk == 0 && threadIdx.x == 0) row.scratch.searches[step] = search;

    Tally tally{};
    for (I64 first = chunk * params.chunkSize; first < row.chunkEnd(chunk); first += kTileSize) {
        counts[threadIdx.x] = lows[threadIdx.x] = highs[threadIdx.x] = 0;
        __syncthreads();
        row.forEachInTile(first, row.chunkEnd(chunk), [&](U64 key, I64) {
            sort::binCandidate(key, shift, search.prefix, [&](int bin) {
                const U64 weight = row.weightOf(key, greatest);
                atomicAdd(counts + bin, 1U);
                atomicAdd(lows + bin, unsigned(weight) % (1U << kLowBits));
                atomicAdd(highs + bin, unsigned(weight >> kLowBits));
            });
        });
        __syncthreads();
        tally.count += counts[threadIdx.x];
        tally.mass += lows[threadIdx.x] + (U64(highs[threadIdx.x]) << kLowBits);
    }
    if (step == params.steps - 1) row.lastCounts(chunk)[threadIdx.x] = unsigned(tally.count);
    if (tally.count == 0) return;
    atomicAdd(&row.scratch.histograms[step][threadIdx.x].count, tally.count);
    atomicAdd(&row.scratch.histograms[step][threadIdx.x].mass, tally.mass);
}

// One block for each row.
template <class T> __global__ __launch_bounds__(kThreads) void finish(const __grid_constant__ Params params) {
    const Row<T> row(params, blockIdx.x);
    const auto deliver = [&](I64 index) {
        writeIndex(params.result, row.number * params.layout.resultStride, params.layout.resultType, index);
    };
    awaitPreviousKernel();

    const Best best = row.best();
    if (row.choice.isGreedy() || best.key == Keys<T>::kLowest) return threadIdx.x == 0 ? deliver(best.index) : void();

    // Among the logits with the chosen value, find the chunk of the one that reaches the limit, then that logit.
    const Search search = row.searchAt(params.steps, best.key);
    const U64 key = search.prefix;
    const U64 tie = (search.target - 1) / row.weightOf(key, best.key) + 1;
    const U64 inChunk = threadIdx.x < params.chunks ? row.lastCounts(threadIdx.x)[key % kBins] : 0;
    const U64 beforeChunk = sumOverEarlierThreads(inChunk);
    struct Place {
        U64 chunk, tie;
    };
    const Place place = broadcast(Place{threadIdx.x, tie - beforeChunk}, sort::reaches(beforeChunk, inChunk, tie));

    const I64 share = params.chunkSize / kThreads;
    const I64 begin = place.chunk * params.chunkSize + threadIdx.x * share;
    const I64 end = min(begin + share, params.layout.vocabulary);
    U64 own = 0;
#pragma unroll 8
    for (I64 i = begin; i < end; ++i) own += Keys<T>::of(row.logits[i]) == key;
    U64 seen = sumOverEarlierThreads(own);
    if (!sort::reaches(seen, own, place.tie)) return;
    for (I64 i = begin; i < end; ++i) {
        if (Keys<T>::of(row.logits[i]) == key && ++seen == place.tie) deliver(i);
    }
}

} // namespace infini::sample
