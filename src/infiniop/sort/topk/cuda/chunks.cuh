#pragma once

#include "infiniop/sort/topk/cuda/tile.cuh"

namespace infini::topk {

// A block for each chunk, or a warp for each short row. It reads its keys once, and finds the threshold bit by bit.
template <class Source, class Word, int kCapacity, int kHeld, bool kInWarp>
__global__ __launch_bounds__(kInWarp ? kThreads
                                     : kMostThreads) void keepBest(const __grid_constant__ Params params,
                                                                   const __grid_constant__ Nest<3, kCapacity> rows) {
    const Round &round = params.round;
    const unsigned chunks = unsigned(round.chunks.count);
    const I64 row = kInWarp ? I64(blockIdx.x) * (kThreads / 32) + threadIdx.x / 32 : blockIdx.x / chunks;
    const I64 chunk = kInWarp ? 0 : blockIdx.x % chunks;
    KeyTile<Source, Word, kHeld, kInWarp> tile(params, rows, row);
    awaitPreviousKernel();

    if (row >= params.rows) return;
    tile.load(round.chunks.begin(chunk), round.chunks.end(chunk));
    const unsigned wanted = unsigned(round.wantedOf(chunk));
    Threshold<Word> threshold{wanted == 1 ? tile.least() : 0, wanted};
    // A bound with exactly k keys below it ends the search, unless the k-th itself is wanted.
    const unsigned mostBelow = round.lastOnly ? wanted - 1 : wanted;
    for (Word bit = Word(1) << (params.order.bits - 1); wanted > 1 && bit != 0 && threshold.ties != 0; bit >>= 1) {
        const unsigned below = tile.countBelow(threshold.key | bit);
        if (below <= mostBelow) threshold = {threshold.key | bit, wanted - below};
    }
    Tally seen{};
    tile.keep(static_cast<sort::Entry<Word> *>(params.kept) + row * round.kept() + chunk * round.k, threshold, seen);
}

// A thread for each result.
template <class Element, class Word, int kCapacity>
__global__ __launch_bounds__(kThreads) void deliver(const __grid_constant__ DeliveryParams params,
                                                    const __grid_constant__ Nest<3, kCapacity> rows) {
    const I64 thread = I64(blockIdx.x) * kThreads + threadIdx.x;
    const Division own = divide(thread, params.perRow);
    const auto *entries = static_cast<const sort::Entry<Word> *>(params.entries) + (thread - own.remainder);
    awaitPreviousKernel();

    if (thread >= params.count) return;
    const I64 place = params.isSorted ? own.remainder
                                      : sort::rankOf(int(own.remainder), int(params.perRow.value),
                                                     [&](int i) { return entries[i].key; });
    params.results.write<Element>(params.args, rows.offsetsAt(own.quotient).of, place, entries[own.remainder].position);
}

} // namespace infini::topk
