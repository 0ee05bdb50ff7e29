// MLA with mma.sync, for every architecture. Four warps share 16 rows. Each keeps a quarter of their queries in
// registers, which leaves shared memory to the keys; they add up their scores, and take a quarter of the values each.
#pragma once

#include "infiniop/attention/cuda/mla_epilogue.cuh"
#include "infiniop/attention/cuda/mla_loaders.cuh"
#include "infiniop/attention/cuda/warp_gemms.cuh"

namespace infini::attention {

template <template <class, int> class LoaderOf, class T, unsigned kMay> class MlaMainloop {
public:
    static constexpr int kRows = kMlaMma.rows, kKeys = kMlaMma.keys, kWarps = kMlaMma.threads / 32;
    using Loader = LoaderOf<T, kKeys / kWarps>;

    static INFINI_INLINE void attend(const Params &params, const MlaSchedule &schedule, const MlaWork &work) {
        __shared__ bool absent[MlaTiling::kStages][kKeys];
        const int firstKey = warp() * kKeysPerWarp, ownKey = firstKey + threadIdx.x % kKeysPerWarp;
        const int steps = stepsOf<kKeys>(work.endKey - work.firstKey);
        const bool hasRows = firstRow() < work.tile.rows;
        auto place = Loader::locate(params, work, work.firstKey + ownKey);
        Fragment queries[kDims / 16];
        loadQueries(params, work, queries);
        MlaSoftmax<T, kMay, Loader::kHasGaps, kKeys> softmax(params, work, firstRow());
        Accumulator acc[kColumns / 8] = {};
#pragma unroll 1
        for (int step = -1; step < steps; ++step) {
            const int key = work.firstKey + step * kKeys;
            const auto placeOf = [&](int row, int column) { return keysOf(step + 1).at(firstKey + row, column); };
            Loader loader;
            if (step + 1 < steps) {
                loader.template fetch<false>(params, place);
                loader.template startCopies<false>(params, place, placeOf);
                if constexpr (Loader::kHasGaps) absent[stageOf(step + 1)][ownKey] = Loader::isAbsent(params, place);
                place = Loader::locate(params, work, key + 2 * kKeys + ownKey);
            }
            if (step >= 0 && hasRows) multiplyKeys(queries, keysOf(step));
            __syncthreads();
            if (step >= 0 && hasRows) {
                Accumulator scores[kKeys / 8] = {};
                addScores(scores);
                softmax.weigh(scores, key, absent[stageOf(step)], schedule.scale);
                softmax.rescale(acc);
                gemmPV(acc, scores, keysOf(step).from(0, quarter() * kColumns));
            }
            if (step + 1 < steps) loader.decode(placeOf);
            awaitCopiesToShared();
            __syncthreads();
        }
        storeMlaRows<T, kMay, false>(params, schedule, work, firstRow(), quarter() * kColumns, acc, softmax.maximum,
                                     {softmax.total(0), softmax.total(1)});
    }

private:
    using Rows = SharedRows<T, kMlaHeadDim>;
    static constexpr int kKeysPerWarp = kKeys / kWarps, kDims = kMlaHeadDim / 4, kColumns = kMlaValueDim / 4;

    static INFINI_INLINE int warp() { return threadIdx.x / 32; }
    static INFINI_INLINE int quarter() { return warp() % 4; }
    static INFINI_INLINE int firstRow() { return warp() / 4 * 16; }
    static INFINI_INLINE unsigned stageOf(unsigned step) { return step % MlaTiling::kStages; }

    static INFINI_INLINE Rows keysOf(int step) {
        extern __shared__ __align__(kSwizzleBytes) char mlaRows[];
        return Rows{reinterpret_cast<T *>(mlaRows)}.from(stageOf(step) * kKeys);
    }
    // The lane's share of 8 keys.
    static INFINI_INLINE float4 &scoresOf(int warp, int i) {
        return reinterpret_cast<float4 *>(
            keysOf(0).from(MlaTiling::kStages * kKeys).data)[(warp * kKeys / 8 + i) * 32 + threadIdx.x % 32];
    }

    // Through the stage that is needed last.
    static INFINI_INLINE void loadQueries(const Params &params, const MlaWork &work, Fragment (&queries)[kDims / 16]) {
        static_assert(kRows <= kKeys);
        const unsigned lane = threadIdx.x % 32;
        startLoadingRows<kMlaMma.threads, kRows, kMlaHeadDim>(
            threadIdx.x, static_cast<const T *>(params.args.q), kMlaHeadDim, params.aligned,
            [&](int row) { return offsetOfQuery(params.geometry, work.tile, 0, row); },
            [&](int row, int column) { return keysOf(1).at(row, column); });
        awaitCopiesToShared();
        __syncthreads();
#pragma unroll
        for (int d = 0; d < kDims; d += 16)
            queries[d / 16] =
                loadFragment<false>(keysOf(1).at(firstRow() + lane % 16, quarter() * kDims + d + lane / 16 * 8));
    }

    static INFINI_INLINE void multiplyKeys(const Fragment (&queries)[kDims / 16], Rows keys) {
        const unsigned lane = threadIdx.x % 32;
        Accumulator scores[kKeys / 8] = {};
#pragma unroll
        for (int d = 0; d < kDims; d += 16) {
#pragma unroll
            for (int i = 0; i < kKeys / 8; i += 2) {
                const Fragment k = loadFragment<false>(
                    keys.from(8 * i).at(lane / 16 * 8 + lane % 8, quarter() * kDims + d + lane / 8 % 2 * 8));
                multiplyAdd<T>(scores[i], queries[d / 16], k.parts[0], k.parts[1]);
                multiplyAdd<T>(scores[i + 1], queries[d / 16], k.parts[2], k.parts[3]);
            }
        }
#pragma unroll
        for (int i = 0; i < kKeys / 8; ++i)
            scoresOf(warp(), i) = {scores[i][0], scores[i][1], scores[i][2], scores[i][3]};
    }

    // The four warps add in the same order, and so agree on the weights.
    static INFINI_INLINE void addScores(Accumulator (&scores)[kKeys / 8]) {
#pragma unroll
        for (int i = 0; i < kKeys / 2; ++i) {
            const float4 part = scoresOf(warp() - quarter() + i % 4, i / 4);
            Accumulator &sum = scores[i / 4];
            sum[0] += part.x, sum[1] += part.y, sum[2] += part.z, sum[3] += part.w;
        }
    }
};

template <template <class, int> class LoaderOf, class T, unsigned kMay>
__global__ __launch_bounds__(kMlaMma.threads) void mmaMla(const __grid_constant__ Params params,
                                                          const __grid_constant__ MlaSchedule schedule) {
    using Mainloop = MlaMainloop<LoaderOf, T, kMay>;
    if (threadIdx.x >= kMlaMma.threads - 32) prefetchIndices(params);
    awaitPreviousKernel();
    if (!Mainloop::Loader::kHasGaps && threadIdx.x < 32) checkSequences<kMay>(params);
    __shared__ MlaScheduler<Mainloop::kRows, Mainloop::kKeys, kMlaMma.threads> scheduler;
    __shared__ MlaWork work;
    scheduler.start(params, schedule);
#pragma unroll 1
    while (true) {
        __syncthreads();
        if (threadIdx.x == 0) work = scheduler.next(params, schedule);
        __syncthreads();
        if (work.tile.rows == 0) return;
        if (threadIdx.x == 0) scheduler.recordShare(schedule, work);
        Mainloop::attend(params, schedule, work);
    }
}

} // namespace infini::attention
