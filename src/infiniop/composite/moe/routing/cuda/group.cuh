// A counting sort, with a block for each span of the routes.
#pragma once

#include "infiniop/composite/moe/routing/cuda/params.h"
#include "infiniop/devices/nvidia/cuda/prefix.cuh"

namespace infini::routing {

// Returns the span's count for each bin, in shared memory.
INFINI_INLINE int *countSpan(const GroupingParams &params) {
    extern __shared__ int ofBins[];
    const Grouping &g = params.grouping;
    for (int bin = threadIdx.x; bin < g.bins(); bin += kThreads) ofBins[bin] = 0;
    __syncthreads();
#pragma unroll 4
    for (I64 route = params.spans.begin(blockIdx.x) + threadIdx.x; route < params.spans.end(blockIdx.x);
         route += kThreads) {
        if (const int bin = g.binOf(params.args, params.args.ids[route]); bin >= 0) atomicAdd(ofBins + bin, 1);
    }
    __syncthreads();
    return ofBins;
}

__global__ __launch_bounds__(kThreads) void countRoutes(const __grid_constant__ GroupingParams params) {
    const int bins = params.grouping.bins();
    awaitPreviousKernel();
    const int *counts = countSpan(params);
    for (int bin = threadIdx.x; bin < bins; bin += kThreads) params.counts[blockIdx.x * bins + bin] = counts[bin];
}

__global__ __launch_bounds__(kThreads) void placeRoutes(const __grid_constant__ GroupingParams params) {
    extern __shared__ int ofBins[];
    __shared__ U64 reached;
    const Grouping &g = params.grouping;
    const GroupingArgs &args = params.args;
    const int spans = gridDim.x;
    awaitPreviousKernel();

    // Turns each bin's count into the place of this span's first route in it. All blocks share the describing.
    if (spans == 1) countSpan(params);
    U64 carried = 0;
    for (int first = 0; first < g.bins(); first += kThreads) {
        const int bin = first + threadIdx.x;
        int count = bin < g.bins() && spans == 1 ? ofBins[bin] : 0, earlier = 0;
#pragma unroll 16
        for (int span = 0; span < (bin < g.bins() && spans > 1 ? spans : 0); ++span) {
            const int inSpan = params.counts[span * g.bins() + bin];
            count += inSpan;
            earlier += span < blockIdx.x ? inSpan : 0;
        }
        const U64 before = carried + sumOverEarlierThreads(g.extentsOf(count));
        if (bin < g.bins()) {
            ofBins[bin] = int(before) + earlier;
            g.describe(args, bin, before, count, blockIdx.x, spans);
        }
        if (threadIdx.x == kThreads - 1) reached = before + g.extentsOf(count);
        __syncthreads();
        carried = reached;
    }

    if (threadIdx.x >= 32) {
        constexpr int kOthers = kThreads - 32;
        for (I64 place = I64(U32(carried)) + blockIdx.x * kOthers + threadIdx.x - 32; args.pads && place < g.capacity;
             place += spans * kOthers)
            args.order[place] = g.routes;
#pragma unroll 1
        for (I64 route = params.spans.begin(blockIdx.x) + threadIdx.x - 32; route < params.spans.end(blockIdx.x);
             route += kOthers)
            g.check(args, args.ids[route]);
        return;
    }
    constexpr int kInFlight = 8;
    const I64 end = params.spans.end(blockIdx.x);
    for (I64 first = params.spans.begin(blockIdx.x); first < end; first += 32 * kInFlight) {
        int ids[kInFlight];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) ids[u] = args.ids[min(first + 32 * u + threadIdx.x, end - 1)];
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            if (first + 32 * u >= end) break;
            const I64 route = first + 32 * u + threadIdx.x;
            const int bin = route < end ? g.binOf(args, ids[u]) : -1;
            const unsigned peers = __match_any_sync(~0U, bin);
            const int place = bin >= 0 ? ofBins[bin] + earlierLanesIn(peers) : 0;
            __syncwarp();
            if (bin >= 0) g.place(args, int(route), place);
            if (bin >= 0 && peers >> threadIdx.x == 1) ofBins[bin] = place + 1;
            __syncwarp();
        }
    }
}

// Its atomics leave an expert's routes in any order. It writes only the order and the offsets.
__global__ __launch_bounds__(kUnorderedThreads) void placeUnordered(const __grid_constant__ GroupingParams params) {
    extern __shared__ int ofBins[];
    const Grouping &g = params.grouping;
    const GroupingArgs &args = params.args;
    const int spans = gridDim.x;
    int *const earlier = ofBins + g.bins(); // Each expert's routes in the spans before this one.
    const auto forEachRoute = [&](auto visit) {
        constexpr int kInFlight = 8;
        const auto end = unsigned(params.spans.end(blockIdx.x));
#pragma unroll 1
        for (auto first = unsigned(params.spans.begin(blockIdx.x) + threadIdx.x); first < end;
             first += kInFlight * kUnorderedThreads) {
            unsigned ids[kInFlight];
#pragma unroll
            for (int u = 0; u < kInFlight; ++u)
                ids[u] = first + u * kUnorderedThreads < end ? args.ids[first + u * kUnorderedThreads] : -1;
#pragma unroll
            for (int u = 0; u < kInFlight; ++u) {
                if (ids[u] < g.experts) visit(first + u * kUnorderedThreads, ofBins + ids[u]);
            }
        }
    };
    for (int i = threadIdx.x; i < 2 * g.bins(); i += kUnorderedThreads) ofBins[i] = 0;
    __syncthreads();
    awaitPreviousKernel();

    if (spans == 1) forEachRoute([](int, int *count) { atomicAdd(count, 1); });
#pragma unroll 4
    for (int i = threadIdx.x; spans > 1 && i < spans * g.experts; i += kUnorderedThreads) {
        const int span = i / g.experts, expert = i % g.experts, count = params.counts[span * g.bins() + expert + 1];
        atomicAdd(ofBins + expert, count);
        atomicAdd(earlier + expert, span < blockIdx.x ? count : 0);
    }
    __syncthreads();
    const int each = (g.bins() + kUnorderedThreads - 1) / kUnorderedThreads;
    const int first = threadIdx.x * each, end = min(first + each, g.bins());
    int own = 0;
#pragma unroll 1
    for (int bin = first; bin < end; ++bin) own += ofBins[bin];
    int place = int(sumOverEarlierThreads(own));
#pragma unroll 1
    for (int bin = first; bin < end; ++bin) {
        const int count = ofBins[bin];
        if (blockIdx.x == 0) args.offsets[bin] = place;
        ofBins[bin] = place + earlier[bin];
        place += count;
    }
    __syncthreads();
    forEachRoute([&](int route, int *next) { args.order[atomicAdd(next, 1)] = route; });
}

__global__ __launch_bounds__(kThreads) void ungroup(const Ungrouping ungrouping, const UngroupingArgs args) {
    const int place = blockIdx.x * kThreads + threadIdx.x;
    awaitPreviousKernel();
    const int blockSize = ungrouping.blockSizeAt(*args.length);
    if (const auto [route, expert] = ungrouping.routeAt(args, place, blockSize); route >= 0)
        atomicMax(args.ids + route, expert);
}

} // namespace infini::routing
