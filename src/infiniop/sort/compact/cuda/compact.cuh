// A warp walks each span, in steps of 32 words of marks: one word for each lane.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/devices/nvidia/cuda/prefix.cuh"
#include "infiniop/sort/compact/cuda/params.h"

namespace infini::compact {

INFINI_INLINE int spanOfWarp() { return (blockIdx.x * kThreads + threadIdx.x) / 32; }

template <class Word> __global__ __launch_bounds__(kThreads) void markSpans(const __grid_constant__ Params params) {
    const int span = spanOfWarp();
    const int lane = threadIdx.x % 32;
    awaitPreviousKernel();

    if (span >= params.spans.count) return;
    const I64 end = params.spans.end(span);
    U64 hits = 0;
    for (I64 first = params.spans.begin(span); first < end; first += kMarksPerStep) {
        const Word *source = static_cast<const Word *>(params.source) + first;
        const int count = int(min(end - first, I64(kMarksPerStep)));
        const auto counts = [&](Word flag) { return (flag & Word(params.significant)) != 0; };
        unsigned own = 0;
        if (sizeof(Word) <= 2 && count == kMarksPerStep && misalignmentOf(source) == 0) {
            constexpr int kSize = kPackSize<Word>;
#pragma unroll
            for (int i = 0; i < 32; ++i)
                own |= unsigned(counts(loadAligned(source + 32 * lane + i / kSize * kSize).get(i % kSize))) << i;
        } else {
            Word flags[32];
#pragma unroll
            for (int i = 0; i < 32; ++i) flags[i] = 32 * i + lane < count ? source[32 * i + lane] : Word(0);
#pragma unroll
            for (int i = 0; i < 32; ++i) {
                const unsigned word = __ballot_sync(~0U, counts(flags[i]));
                if (i == lane) own = word;
            }
        }
        params.marks[first / 32 + lane] = own;
        hits += __popc(own);
    }
    hits = reduceLanes<32>(hits, Plus());
    if (lane == 0) params.places[span] = hits;
}

// One block.
__global__ __launch_bounds__(kThreads) void placeSpans(const __grid_constant__ Params params) {
    const int first = threadIdx.x * kSpansPerThread;
    awaitPreviousKernel();

    U64 hits[kSpansPerThread];
    U64 own = 0;
#pragma unroll
    for (int i = 0; i < kSpansPerThread; ++i)
        own += hits[i] = first + i < params.spans.count ? params.places[first + i] : 0;
    U64 place = sumOverEarlierThreads(own);
#pragma unroll
    for (int i = 0; i < kSpansPerThread; ++i) {
        if (first + i < params.spans.count) params.places[first + i] = place;
        place += hits[i];
    }
    if (threadIdx.x == kThreads - 1) params.places[params.spans.count] = place;
}

// Calls write(place, read(element's number)) for each hit of the warp's span, with several reads in flight.
template <class Read, class Write> INFINI_INLINE void forEachHit(const Params &params, Read read, Write write) {
    constexpr int kInFlight = 8;
    const int span = spanOfWarp();
    const int lane = threadIdx.x % 32;
    if (span >= params.spans.count) return;
    U64 place = params.places[span];
    if (place >= params.endPlace || params.places[span + 1] <= params.firstPlace) return;
    for (I64 first = params.spans.begin(span); first < params.spans.end(span); first += kMarksPerStep) {
        const unsigned own = params.marks[first / 32 + lane];
#pragma unroll 1
        for (int start = 0; start < 32; start += kInFlight) {
            unsigned words[kInFlight];
            decltype(read(first)) values[kInFlight] = {};
#pragma unroll
            for (int i = 0; i < kInFlight; ++i) {
                words[i] = __shfl_sync(~0U, own, start + i);
                if ((words[i] >> lane & 1) != 0) values[i] = read(first + 32 * (start + i) + lane);
            }
#pragma unroll
            for (int i = 0; i < kInFlight; ++i) {
                if ((words[i] >> lane & 1) != 0) write(place + earlierLanesIn(words[i]), values[i]);
                place += __popc(words[i]);
            }
        }
    }
}

template <class Word> __global__ __launch_bounds__(kThreads) void writeElements(const __grid_constant__ Params params) {
    awaitPreviousKernel();
    forEachHit(
        params, [&](I64 at) { return static_cast<const Word *>(params.source)[at]; },
        [&](U64 place, Word element) { static_cast<Word *>(params.result)[place] = element; });
}

__global__ __launch_bounds__(kThreads) void writeCoordinates(const __grid_constant__ Params params,
                                                             const __grid_constant__ Extents shape) {
    awaitPreviousKernel();
    forEachHit(
        params, [](I64 at) { return at; },
        [&](U64 place, I64 at) {
            if (place < params.firstPlace || place >= params.endPlace) return;
            place -= params.firstPlace;
#pragma unroll 1
            for (int d = int(shape.rank); d-- > 0;) {
                const Division along = divide(at, shape.of[d]);
                static_cast<I64 *>(params.result)[place * shape.rank + d] = along.remainder;
                at = along.quotient;
            }
        });
}

} // namespace infini::compact
