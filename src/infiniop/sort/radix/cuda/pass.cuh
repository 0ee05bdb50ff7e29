// One pass of a radix sort, with a block for each span of each list and a thread for each digit.
#pragma once

#include "infiniop/devices/nvidia/cuda/prefix.cuh"
#include "infiniop/sort/radix/cuda/params.h"

namespace infini::sort {

template <class Word> struct Span {
    const Params &params;
    unsigned list, number;
    I64 begin, end;

    INFINI_INLINE explicit Span(const Params &params)
        : params(params), list(blockIdx.x / unsigned(params.spans.count)),
          number(blockIdx.x % unsigned(params.spans.count)), begin(params.spans.begin(number)),
          end(params.spans.end(number)) {}

    // Each warp takes consecutive entries of the tile at `first`. Beyond the span, the digit is kBins.
    INFINI_INLINE void load(I64 first, Entry<Word> (&entries)[kItems], int (&digits)[kItems]) const {
        const Entry<Word> *from = static_cast<const Entry<Word> *>(params.from) + list * params.spans.length;
#pragma unroll
        for (int i = 0; i < kItems; ++i) {
            const I64 at = first + (threadIdx.x / 32 * kItems + i) * 32 + threadIdx.x % 32;
            entries[i] = from[min(at, end - 1)];
            digits[i] = at < end ? int((entries[i].key >> params.shift) % kBins) : kBins;
        }
    }

    // How many entries have this thread's digit.
    INFINI_INLINE unsigned count() const {
        __shared__ unsigned counts[kBins];
        counts[threadIdx.x] = 0;
        __syncthreads();
        for (I64 first = begin; first < end; first += kThreads * kItems) {
            Entry<Word> entries[kItems];
            int digits[kItems];
            load(first, entries, digits);
#pragma unroll
            for (int i = 0; i < kItems; ++i) {
                if (digits[i] < kBins) atomicAdd(counts + digits[i], 1U);
            }
        }
        __syncthreads();
        return counts[threadIdx.x];
    }

    // Where the span's first entry with this thread's digit goes.
    INFINI_INLINE U64 firstPlace() const {
        if (params.spans.count == 1) return sumOverEarlierThreads(count());
        const unsigned *counts = params.counts + list * params.spans.count * kBins + threadIdx.x;
        U64 inList = 0;
        U64 inEarlierSpans = 0;
#pragma unroll 16
        for (unsigned span = 0; span < unsigned(params.spans.count); ++span) {
            const unsigned inSpan = counts[span * kBins];
            inList += inSpan;
            inEarlierSpans += span < number ? inSpan : 0;
        }
        return sumOverEarlierThreads(inList) + inEarlierSpans;
    }
};

template <class Word> __global__ __launch_bounds__(kThreads) void countDigits(const __grid_constant__ Params params) {
    awaitPreviousKernel();
    params.counts[I64(blockIdx.x) * kBins + threadIdx.x] = Span<Word>(params).count();
}

template <class Word> __global__ __launch_bounds__(kThreads) void moveByDigit(const __grid_constant__ Params params) {
    constexpr int kWarps = kThreads / 32;
    __shared__ unsigned counts[kWarps][kBins + 1];
    __shared__ U64 places[kWarps][kBins];
    const Span<Word> span(params);
    const int warp = threadIdx.x / 32;
    Entry<Word> *to = static_cast<Entry<Word> *>(params.to) + span.list * params.spans.length;
    awaitPreviousKernel();

    U64 place = span.firstPlace();
    for (I64 first = span.begin; first < span.end; first += kThreads * kItems) {
        Entry<Word> entries[kItems];
        int digits[kItems];
        span.load(first, entries, digits);
        for (int digit = threadIdx.x % 32; digit <= kBins; digit += 32) counts[warp][digit] = 0;
        __syncwarp();

        unsigned ranks[kItems]; // Among the warp's entries with the same digit.
#pragma unroll
        for (int i = 0; i < kItems; ++i) {
            const unsigned peers = __match_any_sync(~0U, digits[i]);
            const unsigned before = counts[warp][digits[i]];
            ranks[i] = before + earlierLanesIn(peers);
            __syncwarp();
            if (ranks[i] == before) counts[warp][digits[i]] = before + __popc(peers);
            __syncwarp();
        }
        __syncthreads();
#pragma unroll
        for (int w = 0; w < kWarps; ++w) {
            places[w][threadIdx.x] = place;
            place += counts[w][threadIdx.x];
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < kItems; ++i) {
            if (digits[i] < kBins) to[places[warp][digits[i]] + ranks[i]] = entries[i];
        }
    }
}

} // namespace infini::sort
