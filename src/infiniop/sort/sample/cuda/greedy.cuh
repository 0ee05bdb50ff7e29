// The first greatest logit of each row. Without clusters, a second kernel merges what a team's warps have found.
#pragma once

#include "infiniop/sort/sample/cuda/row.cuh"

namespace infini::sample {

template <class Key> struct Maximum {
    Key key;
    U32 index;

    INFINI_INLINE Maximum overWarp() const {
        const Key greatest = maxOfWarp(key);
        return {greatest, __reduce_min_sync(~0U, key == greatest ? index : ~0U)};
    }
};

// By one warp.
template <class Key> INFINI_INLINE void deliverGreatest(const Batch &batch, int row, const Maximum<Key> *maxima) {
    static_assert(sizeof(Maximum<Key>) <= kMaximumBytes);
    Maximum<Key> best{};
#pragma unroll
    for (int i = 0; i < kMaxTeam * kWarps; i += 32) {
        const Maximum<Key> other = maxima[(i + threadIdx.x) & (batch.team * kWarps - 1)];
        if (other.key > best.key || (other.key == best.key && other.index < best.index)) best = other;
    }
    best = best.overWarp();
    if (threadIdx.x == 0) deliver(batch, row, best.index);
}

template <class T> __global__ __launch_bounds__(kThreads) void findMaxima(const __grid_constant__ GreedyParams params) {
    using Key = KeyOf<T>;
    __shared__ Maximum<Key> inbox[kMaxTeam * kWarps];
    const Row<T> row(params.batch);
    const Team team = row.team;
    if (params.maxima == nullptr) team.release();
    awaitPreviousKernel();

    Wide<T> greatest = -infinity();
    Pack<T> best{};
    int index = 0;
    const auto consider = [&](const Pack<T> &pack, int first) {
        Wide<T> own = pack[0];
#pragma unroll
        for (int i = 1; i < kPackSize<T>; ++i) own = fmax(own, pack[i]);
        if (own > greatest || (own == greatest && first < index)) greatest = own, best = pack, index = first;
    };
    constexpr int kInFlight = 5;
    const auto share = row.share();
    const Pack<T> loose = row.packOfOne(share.loose);
#pragma unroll 1
    for (int first = share.first; first < share.end; first += kInFlight * share.step) {
        Pack<T> packs[kInFlight];
#pragma unroll
        for (int u = 0, at = first; u < kInFlight; ++u, at += share.step) {
            if (at < share.end) packs[u] = loadAligned(row.logits + at);
        }
#pragma unroll
        for (int u = 0, at = first; u < kInFlight; ++u, at += share.step) {
            if (at < share.end) consider(packs[u], at);
        }
    }
    if (share.loose < row.length) consider(loose, share.loose);
    int place = 0;
#pragma unroll
    for (int i = kPackSize<T> - 1; i >= 0; --i) place = best[i] == greatest ? i : place;
    const Maximum<Key> ofWarp = Maximum<Key>{keyOf(greatest), U32(index + place)}.overWarp();

    if (params.maxima != nullptr) {
        if (threadIdx.x % 32 == 0)
            static_cast<Maximum<Key> *>(params.maxima)[blockIdx.x * kWarps + threadIdx.x / 32] = ofWarp;
        return;
    }
    team.acquire();
    if (threadIdx.x % 32 == 0) *team.inBlock(inbox + team.thread() / 32, 0) = ofWarp;
    team.publish();
    if (team.thread() < 32) deliverGreatest(params.batch, team.row(), inbox);
}

// A warp for each row.
template <class T> __global__ void mergeMaxima(const __grid_constant__ GreedyParams params) {
    awaitPreviousKernel();
    deliverGreatest(params.batch, blockIdx.x,
                    static_cast<const Maximum<KeyOf<T>> *>(params.maxima) + blockIdx.x * params.batch.team * kWarps);
}

} // namespace infini::sample
