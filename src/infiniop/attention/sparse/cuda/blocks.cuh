// Teams of kHeadLanes lanes each read one head at a time.
#pragma once

#include "infiniop/attention/sparse/cuda/f8.cuh"

namespace infini::sparse {

inline constexpr int kTeams = kThreads / kHeadLanes;

// A block for each head of each block of tokens. Half of it has the keys, and half the values.
template <class T>
__global__ __launch_bounds__(kThreads) void compress(const __grid_constant__ Compression p,
                                                     const __grid_constant__ Compression::Args args) {
    __shared__ float ofTeams[kTeams][kHeadDim];
    const Blocks &blocks = p.blocks;
    const int head = blockIdx.x % blocks.kvHeads, number = blockIdx.x / blocks.kvHeads;
    const int team = threadIdx.x / kHeadLanes, side = team / (kTeams / 2), first = threadIdx.x % kHeadLanes * 8;
    awaitPreviousKernel();

    const Compression::Run run = p.runOf(args, number / p.blocksPerSequence(), number % p.blocksPerSequence());
    if (run.count == 0) return;
    const I64 start = p.caches[side].of(run.slot / blocks.pageSize, head, run.slot % blocks.pageSize) + first;
    float sums[8] = {};
    for (int done = team % (kTeams / 2); done < run.count; done += 4 * kTeams) {
        Pack<T> packs[8];
#pragma unroll
        for (int u = 0; u < 8; ++u) {
            const int token = done + u * (kTeams / 2);
            packs[u] =
                token < run.count ? loadEight<T>(args.caches[side], start + token * p.caches[side].token) : Pack<T>{};
        }
#pragma unroll
        for (int i = 0; i < 64; ++i) sums[i % 8] += packs[i / 8][i % 8];
    }
#pragma unroll
    for (int i = 0; i < 8; ++i) ofTeams[team][first + i] = sums[i];
    __syncthreads();
    static_assert(kThreads == 2 * kHeadDim);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kTeams / 2; ++i) sum += ofTeams[side * (kTeams / 2) + i][threadIdx.x % kHeadDim];
    static_cast<T *>(
        args.means[side])[p.means[side].of(run.slot / blocks.blockSize, head, 0) + threadIdx.x % kHeadDim] =
        narrow<T>(sum / float(run.count));
}

// A block for each head of each sequence.
template <class T>
__global__ __launch_bounds__(kThreads) void selectBlocks(const __grid_constant__ Selection p,
                                                         const __grid_constant__ Selection::Args args) {
    __shared__ U64 exchange[2][kThreads / 32];
    const int sequence = blockIdx.x / p.heads, head = blockIdx.x % p.heads, first = threadIdx.x % kHeadLanes * 8;
    U32 *keys = args.keys + I64(blockIdx.x) * p.blocks.mostBlocks();
    awaitPreviousKernel();

    if (head == 0) p.listWindow(args, sequence, threadIdx.x, kThreads);
    const int count = p.blocks.blocksOf(args.lists, sequence);
    const Pack<T> q = loadEight<T>(args.q, p.q.of(sequence, head, 0) + first);
    for (int done = 0; done < count; done += 4 * kTeams) {
        const auto blockAt = [&](int u) { return done + u * kTeams + int(threadIdx.x) / kHeadLanes; };
        I64 offsets[4];
        Pack<T> means[4];
#pragma unroll
        for (int u = 0; u < 4; ++u) offsets[u] = p.meanOf(args, sequence, head, min(blockAt(u), count - 1));
#pragma unroll
        for (int u = 0; u < 4; ++u) means[u] = loadEight<T>(args.means, offsets[u] + first);
#pragma unroll
        for (int u = 0; u < 4; ++u) {
            float dot = 0;
#pragma unroll
            for (int i = 0; i < 8; ++i) dot = fmaf(q[i], means[u][i], dot);
            dot = reduceLanes<kHeadLanes>(dot, Plus());
            if (first == 0 && blockAt(u) < count) keys[blockAt(u)] = orderedKeyOf(dot * p.scale);
        }
    }
    __syncthreads();

    int listed = 0;
    U64 previous = ~0ULL;
    for (int round = 0; round < min(p.selected, count); ++round) {
        U64 best[] = {0};
        for (int block = threadIdx.x; block < count; block += kThreads) {
            const U64 rank = U64(keys[block]) << 32 | U32(count - block);
            if (rank < previous) best[0] = max(best[0], rank);
        }
        reduceGroup<kThreads>(best, exchange[round % 2], [](U64 a, U64 b) { return max(a, b); });
        previous = best[0];
        listed = p.listBlock(args, sequence, head, count - int(U32(previous)), listed, threadIdx.x, kThreads);
    }
    if (threadIdx.x == 0) args.selectedCounts[blockIdx.x] = listed;
}

} // namespace infini::sparse
