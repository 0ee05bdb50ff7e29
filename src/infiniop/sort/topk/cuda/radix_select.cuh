// For a row too long for registers, of which too much is wanted to thin it out chunk by chunk. A block takes one span
// of it. countDigits runs once for each digit of the keys; tallySpans and keepInSpans follow.
#pragma once

#include "infiniop/sort/radix/cuda/select.cuh"
#include "infiniop/sort/topk/cuda/tile.cuh"

namespace infini::topk {

using sort::kBins;
using sort::kDigitBits;

template <class Source, class Word> struct Span {
    const Params &params;
    unsigned row, number;
    KeyTile<Source, Word, kItems, false> tile;

    template <int kCapacity>
    INFINI_INLINE Span(const Params &params, const Nest<3, kCapacity> &rows)
        : params(params), row(blockIdx.x / unsigned(params.spans.count)),
          number(blockIdx.x % unsigned(params.spans.count)), tile(params, rows, row) {}

    template <class Visit> INFINI_INLINE void forEachTile(Visit visit) {
        const I64 end = params.spans.end(number);
        for (I64 first = params.spans.begin(number); first < end; first += kThreads * kItems) {
            tile.load(first, end);
            visit();
        }
    }

    INFINI_INLINE U64 *histogram(int digit) const {
        return params.histograms + (I64(row) * (params.order.bits / kDigitBits) + digit) * kBins;
    }

    // The known digits of the k-th key, and its rank among the keys that start with them.
    INFINI_INLINE Threshold<Word> threshold() const {
        sort::Selection<Word> found{0, Word(params.round.k)};
        for (int digit = 0; digit < params.knownDigits; ++digit)
            found = sort::withNextDigit(found, threadIdx.x, histogram(digit)[threadIdx.x]);
        return {found.prefix, found.target};
    }
};

INFINI_INLINE Tally sumOverBlock(Tally own) {
    __shared__ U64 exchange[2 * kThreads / 32];
    U64 sums[] = {own.better, own.ties};
    reduceGroup<kThreads>(sums, exchange, Plus());
    return {sums[0], sums[1]};
}

template <class Source, class Word, int kCapacity>
__global__ __launch_bounds__(kThreads) void countDigits(const __grid_constant__ Params params,
                                                        const __grid_constant__ Nest<3, kCapacity> rows) {
    __shared__ unsigned counts[kBins];
    Span<Source, Word> span(params, rows);
    const int shift = params.order.bits - (params.knownDigits + 1) * kDigitBits;
    counts[threadIdx.x] = 0;
    awaitPreviousKernel();

    const Word prefix = span.threshold().key;
    __syncthreads();
    span.forEachTile([&] {
#pragma unroll
        for (int i = 0; i < kItems; ++i)
            sort::binCandidate(span.tile.keys[i], shift, prefix, [&](int bin) { atomicAdd(counts + bin, 1U); });
    });
    __syncthreads();
    if (counts[threadIdx.x] > 0) atomicAdd(span.histogram(params.knownDigits) + threadIdx.x, U64(counts[threadIdx.x]));
}

template <class Source, class Word, int kCapacity>
__global__ __launch_bounds__(kThreads) void tallySpans(const __grid_constant__ Params params,
                                                       const __grid_constant__ Nest<3, kCapacity> rows) {
    Span<Source, Word> span(params, rows);
    awaitPreviousKernel();

    const Word threshold = span.threshold().key;
    Tally own{};
    span.forEachTile([&] {
        const unsigned both = span.tile.tally(threshold);
        own.better += both & 0xFFFF, own.ties += both >> 16;
    });
    own = sumOverBlock(own);
    if (threadIdx.x == 0) params.tallies[blockIdx.x] = own;
}

template <class Source, class Word, int kCapacity>
__global__ __launch_bounds__(kThreads) void keepInSpans(const __grid_constant__ Params params,
                                                        const __grid_constant__ Nest<3, kCapacity> rows) {
    Span<Source, Word> span(params, rows);
    awaitPreviousKernel();

    const Threshold<Word> threshold = span.threshold();
    Tally seen{};
    for (unsigned earlier = blockIdx.x - span.number + threadIdx.x; earlier < blockIdx.x; earlier += kThreads)
        seen.better += params.tallies[earlier].better, seen.ties += params.tallies[earlier].ties;
    seen = sumOverBlock(seen);
    const bool hasLast = sort::reaches(seen.ties, params.tallies[blockIdx.x].ties, threshold.ties);
    if (params.round.lastOnly && !hasLast) return;
    auto *kept = static_cast<sort::Entry<Word> *>(params.kept) + span.row * params.round.kept();
    span.forEachTile([&] { span.tile.keep(kept, threshold, seen); });
}

} // namespace infini::topk
