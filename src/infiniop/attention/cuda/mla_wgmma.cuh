// MLA on sm_90. The accumulator of 64 rows fills the registers of two warpgroups, so the block is a pipeline of four:
// a producer loads each tile of keys once, one warpgroup turns it into weights, and two multiply those by half of its
// values each. The weights take the place of the tile's last 64 columns, which are no values.
#pragma once

#include "infiniop/attention/cuda/mla_epilogue.cuh"
#include "infiniop/attention/cuda/mla_loaders.cuh"
#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"

namespace infini::attention {

// In place of a loader, for pages that are whole TMA boxes.
template <class T, int kCount> struct TmaLoader { static constexpr bool kHasGaps = false; };

// It lives in shared memory. Work is numbered, and so are the items, which count the steps of all work.
template <template <class, int> class LoaderOf, class T, unsigned kMay> class MlaPipeline {
public:
    static constexpr int kRows = kMlaWgmma.rows, kKeys = kMlaWgmma.keys;
    using Loader = LoaderOf<T, kKeys / 4>;
    static constexpr bool kUsesTma = kSame<Loader, TmaLoader<T, kKeys / 4>>;

    // By one thread, before a barrier.
    INFINI_INLINE void reset() {
        queue_.reset(kScoreWarps + kValueWarps);
        keys_.reset(kValueWarps, kUsesTma ? 1 : kWarpgroupThreads + 4);
        firstHalves_.reset(kValueWarps / 2);
        for (int i = 0; i < 2 * kStages; ++i) weighed_[i / 2][i % 2].reset(kRows / 2);
        fenceAsyncProxy();
    }

    INFINI_INLINE void produce(const Params &params, const MlaSchedule &schedule, const MlaTensorMap &map) {
        if (kUsesTma && uniform(threadIdx.x / 32) > 0) return;
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            if (threadIdx.x == 0) {
                queue_.producerAcquire(number);
                work_[number % kQueued] = scheduler.next(params, schedule);
                queue_.fullBarrier(number).arrive();
            }
            __syncwarp();
            const MlaWork &work = awaitWork(number);
            if (uniform(work.tile.rows) == 0) return awaitCopiesToShared();
            if constexpr (kUsesTma) {
                loadBoxes(params, schedule, map, work, item);
            } else {
                gather(params, work, item);
            }
        }
    }

    INFINI_INLINE void score(const Params &params, const MlaSchedule &schedule) {
        const int thread = threadIdx.x % kWarpgroupThreads, lane = thread % 32, firstRow = thread / 32 * 16;
        const bool defers = kUsesTma && isComputeBound(schedule);
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const MlaWork &work = awaitWork(number);
            if (uniform(work.tile.rows) == 0) return;
            startLoadingRows<kWarpgroupThreads, kRows, kMlaHeadDim>(
                thread, static_cast<const T *>(params.args.q), kMlaHeadDim, true,
                [&](int row) { return offsetOfQuery(params.geometry, work.tile, 0, row); },
                [&](int row, int column) { return queries().packAt(row, column); });
            MlaSoftmax<T, kMay, Loader::kHasGaps, kKeys> softmax(params, work, firstRow);
            int key = work.firstKey;
            const int endKey = work.endKey, steps = uniform(stepsOf<kKeys>(endKey - key));
            awaitCopiesToShared();
            fenceAsyncProxy();
            namedBarrierSync(kScoreBarrier, kWarpgroupThreads);
            queue_.release(number);
#pragma unroll 1
            for (int left = steps; left > 0; --left, ++item, key += kKeys) {
                const unsigned stage = item % kStages;
                Accumulator scores[kKeys / 8];
                multiplyKeys(scores, item, defers && left < steps);
                softmax.weigh(scores, key, absent_[stage], schedule.scale);
                namedBarrierSync(kScoreBarrier, kWarpgroupThreads); // No warp still reads what the weights replace.
#pragma unroll
                for (int i = 0; i < kKeys / 16; ++i) {
                    storeFragment<false>(
                        fragmentOf<T>(scores[2 * i], scores[2 * i + 1]),
                        keysAt(item).packAt(firstRow + lane % 16, kMlaValueDim + 16 * i + lane / 16 * 8));
                }
                if (leadsQuad()) maxima_[stage][thread / 4] = {softmax.maximum[0], softmax.maximum[1]};
                if (left == 1) {
                    const float2 totals{softmax.total(0), softmax.total(1)};
                    if (leadsQuad()) totals_[stage][thread / 4] = totals;
                    if constexpr (kUsesTma) clearValues(item, max(endKey - key, 0));
                }
                fenceAsyncProxy();
                __syncwarp();
                weighed_[stage][0].arriveIf(leadsQuad());
                weighed_[stage][1].arriveIf(leadsQuad() && !(defers && left > 1));
            }
        }
    }

    INFINI_INLINE void accumulate(const Params &params, const MlaSchedule &schedule, int half) {
        const int thread = threadIdx.x % kWarpgroupThreads;
        if (!Loader::kHasGaps && half == 0 && thread < 32) checkSequences<kMay>(params);
        unsigned item = 0;
#pragma unroll 1
        for (unsigned number = 0;; ++number) {
            const MlaWork &work = awaitWork(number);
            if (uniform(work.tile.rows) == 0) return;
            if (half == 1 && thread == kWarpgroupThreads - 1) scheduler.recordShare(schedule, work);
            __syncwarp();
            Accumulator acc[kHalf / 8] = {};
            float2 maxima{kNoMaximum, kNoMaximum}, totals;
#pragma unroll 1
            for (int left = uniform(stepsOf<kKeys>(work.endKey - work.firstKey)); left > 0; --left, ++item) {
                const unsigned stage = item % kStages;
                const auto weights = keysAt(item).descriptors();
                const auto values = SwizzledMatrix<kKeys>{keysAt(item).packAt(0, half * kHalf)}.descriptors();
                weighed_[stage][half].await(item / kStages);
                const float2 latest = maxima_[stage][thread / 4];
                if (left == 1) totals = totals_[stage][thread / 4];
                if (__any_sync(~0U, latest.x != maxima.x || latest.y != maxima.y)) {
                    const float decay[] = {quickExp2(maxima.x - latest.x), quickExp2(maxima.y - latest.y)};
#pragma unroll
                    for (int i = 0; i < kHalf / 2; ++i) acc[i / 4][i % 4] *= decay[i % 4 / 2];
                }
                maxima = latest;
                fenceOperands(acc);
                wgmmaFence();
#pragma unroll
                for (int key = 0; key < kKeys; key += 16) {
#pragma unroll // ptxas refuses a wgmma that needs more registers than a thread starts with.
                    for (int column = 0; column < kHalf; column += 128) {
                        wgmma<T, 128, Major::kMN>(acc + column / 8, weights.at(0, kMlaValueDim + key),
                                                  values.at(key, column));
                    }
                }
                wgmmaCommit();
                wgmmaWait<0>();
                fenceOperands(acc);
                if (kUsesTma && half == 0) firstHalves_.release(item);
                keys_.release(item);
            }
            storeMlaRows<T, kMay, true>(params, schedule, work, thread / 32 * 16, half * kHalf, acc,
                                        {maxima.x, maxima.y}, {totals.x, totals.y});
            __syncwarp();
            queue_.release(number);
        }
    }

    MlaScheduler<kRows, kKeys, kMlaWgmma.threads> scheduler;

private:
    static constexpr unsigned kStages = MlaTiling::kStages, kQueued = 4;
    static constexpr int kScoreWarps = 4, kValueWarps = 8, kScoreBarrier = 1;
    static constexpr int kTileBytes = kKeys * kMlaRowBytes;
    static constexpr int kHalf = kMlaValueDim / 2;

    // Memory keeps up once two blocks share each key.
    static INFINI_INLINE bool isComputeBound(const MlaSchedule &schedule) { return schedule.team > 1; }

    static INFINI_INLINE bool leadsQuad() { return threadIdx.x % 4 == 0; }

    static INFINI_INLINE char *tiles() {
        extern __shared__ char mlaTiles[];
        return mlaTiles + -sharedAddressOf(mlaTiles) % kSwizzlePeriod;
    }
    static INFINI_INLINE SwizzledMatrix<kKeys> keysAt(unsigned item) { return {tiles() + item % kStages * kTileBytes}; }
    static INFINI_INLINE SwizzledMatrix<kRows> queries() { return {tiles() + kStages * kTileBytes}; }

    INFINI_INLINE const MlaWork &awaitWork(unsigned number) {
        queue_.consumerWait(number);
        return work_[number % kQueued];
    }

    // Each of the first lanes looks up one box of keys. Beyond the work it names a page that there is not, which reads
    // as zeros.
    INFINI_INLINE void loadBoxes(const Params &params, const MlaSchedule &schedule, const MlaTensorMap &map,
                                 const MlaWork &work, unsigned &item) {
        const Geometry &g = params.geometry;
        const int ownRow = threadIdx.x * map.keysPerBox;
        const U64 policy = uniform(work.tile.sequence.queries * g.group) > kRows ? kEvictNormally : kEvictFirst;
        int key = work.firstKey + ownRow;
#pragma unroll 1
        for (int left = uniform(stepsOf<kKeys>(work.endKey - work.firstKey)); left > 0; --left, ++item, key += kKeys) {
            const int entry = g.byPageSize.quotientOf(key), token = key - entry * g.pageSize;
            const bool exists = ownRow < kKeys && key < work.endKey;
            const int page = exists ? g.pageOf<true>(params.args, work.tile.sequence.index, entry) : g.pages;
            if (item >= kStages && isComputeBound(schedule) && g.k.token == kMlaHeadDim && exists) {
                const int part = min(map.keysPerBox, work.endKey - key) * kMlaHeadDim / schedule.team;
                const T *box = static_cast<const T *>(params.args.k) + g.k.of(page, 0, token);
                prefetchToL2(box + scheduler.member(schedule) * part, part);
            }
            loadColumns<0, kHalf>(firstHalves_, item, map, page, token, policy);
            loadColumns<kHalf, kMlaHeadDim>(keys_, item, map, page, token, policy);
        }
    }

    template <int kFirst, int kEnd>
    static INFINI_INLINE void loadColumns(Pipeline<kStages> &pipeline, unsigned item, const MlaTensorMap &map,
                                          int ownPage, int ownToken, U64 policy) {
        const SwizzledMatrix<kKeys> keys = keysAt(uniform(item));
        Mbarrier &full = pipeline.fullBarrier(uniform(item));
        pipeline.producerAcquire(item);
        if (threadIdx.x == 0) full.arriveAndExpect(kKeys * (kEnd - kFirst) * sizeof(T));
#pragma unroll 1
        for (int box = 0, row = 0; row < kKeys; ++box, row += map.keysPerBox) {
            const int page = __shfl_sync(~0U, ownPage, box), token = __shfl_sync(~0U, ownToken, box);
            if (!isElected()) continue;
#pragma unroll
            for (int column = kFirst; column < kEnd; column += keys.kTileColumns)
                tmaLoad(keys.data + keys.offsetOf(row, column), map.keys, column, token, 0, page, full, policy);
        }
    }

    // Keys are looked up two steps ahead, and prefetched one step ahead. The proxy fence is left to the consumer, since
    // it would make this wait for its copies.
    INFINI_INLINE void gather(const Params &params, const MlaWork &work, unsigned &item) {
        constexpr int kCount = kKeys / 4;
        const int firstRow = uniform(threadIdx.x / 32) * kCount, ownKey = firstRow + threadIdx.x % kCount;
        int key = work.firstKey + ownKey;
        auto place = Loader::locate(params, work, key), next = Loader::locate(params, work, key + kKeys);
#pragma unroll 1
        for (int left = uniform(stepsOf<kKeys>(work.endKey - work.firstKey)); left > 0; --left, ++item, key += kKeys) {
            char *rows = keysAt(item).data + firstRow * kSwizzleBytes;
            const auto placeOf = [&](int row, int column) { // As packAt(), with less arithmetic for a constant row.
                return rows + row * kSwizzleBytes + (keysAt(item).offsetOf(0, column) ^ row % 8 * kPackBytes);
            };
            Loader loader;
            loader.template fetch<true>(params, place);
            Loader::prefetch(params, next);
            const auto later = Loader::locate(params, work, key + 2 * kKeys);
            keys_.producerAcquire(item);
            __syncwarp();
            loader.template startCopies<true>(params, place, placeOf);
            keys_.fullBarrier(item).arriveAfterCopies();
            if constexpr (Loader::kHasGaps) absent_[item % kStages][ownKey] = Loader::isAbsent(params, place);
            loader.decode(placeOf);
            place = next, next = later;
            __syncwarp();
            if (threadIdx.x % 32 == 0) keys_.fullBarrier(item).arrive();
        }
    }

    // The last step's second half of P V may have been deferred. It starts near the end of this product, and so keeps
    // the tensor cores busy during the softmax.
    INFINI_INLINE void multiplyKeys(Accumulator (&scores)[kKeys / 8], unsigned item, bool deferred) {
        constexpr int kNearEnd = kMlaHeadDim - 10 * 16;
        const auto q = queries().descriptors(), k = keysAt(item).descriptors();
#pragma unroll
        for (int d = 0; d < kMlaHeadDim; d += 16) {
            if (d == 0 || (kUsesTma && d == kHalf)) {
                (kUsesTma && d == 0 ? firstHalves_ : keys_).consumerWait(item);
                if constexpr (!kUsesTma) fenceAsyncProxy();
                wgmmaFence();
            }
            if (d == kNearEnd && deferred && leadsQuad()) weighed_[(item - 1) % kStages][1].arrive();
            wgmma<T, kKeys>(scores, q.at(0, d), k.at(0, d), d > 0);
        }
        wgmmaCommit();
        wgmmaWait<0>();
        fenceOperands(scores);
    }

    // The rest of a sequence's last box may be NaN, which a weight of 0 would not remove.
    static INFINI_INLINE void clearValues(unsigned item, int firstRow) {
        constexpr unsigned kPacks = kMlaValueDim / kPackSize<T>;
#pragma unroll 1
        for (unsigned i = firstRow * kPacks + threadIdx.x % kWarpgroupThreads; i < kKeys * kPacks;
             i += kWarpgroupThreads)
            *reinterpret_cast<Pack<T> *>(keysAt(item).packAt(i / kPacks, i % kPacks * kPackSize<T>)) = {};
    }

    Pipeline<kQueued> queue_;
    Pipeline<kStages> keys_, firstHalves_; // With TMA, the first half of the values comes and goes by itself.
    Mbarrier weighed_[kStages][2];         // For each half
    MlaWork work_[kQueued];
    float2 maxima_[kStages][kRows / 2], totals_[kStages][kRows / 2]; // Of the two rows of each quad
    bool absent_[kStages][kKeys];
};

// All tensors are aligned.
template <template <class, int> class LoaderOf, class T, unsigned kMay>
__global__ __launch_bounds__(kMlaWgmma.threads, 1) void wgmmaMla(const __grid_constant__ Params params,
                                                                 const __grid_constant__ MlaSchedule schedule,
                                                                 const __grid_constant__ MlaTensorMap map) {
    using Roles = MlaPipeline<LoaderOf, T, kMay>;
    constexpr int kAtStart = 128, kValueRegisters = 160, kProducerRegisters = Roles::Loader::kHasGaps ? 120 : 56;
    constexpr int kScoreRegisters = 4 * kAtStart - 2 * kValueRegisters - kProducerRegisters;
    __shared__ Roles roles;
    if (threadIdx.x == kMlaWgmma.threads / 2) roles.reset();
    if (Roles::kUsesTma && threadIdx.x == 0) prefetchTensorMap(map.keys);
    if (threadIdx.x >= kMlaWgmma.threads - 32) prefetchIndices(params);
    awaitPreviousKernel();
    roles.scheduler.start(params, schedule);
    __syncthreads();

    const int warpgroup = uniform(threadIdx.x / kWarpgroupThreads);
    if (warpgroup == 0) {
        releaseRegisters<kProducerRegisters>();
        roles.produce(params, schedule, map);
    } else if (warpgroup == 1) {
        if constexpr (kScoreRegisters < kAtStart) releaseRegisters<kScoreRegisters>();
        if constexpr (kScoreRegisters > kAtStart) claimRegisters<kScoreRegisters>();
        roles.score(params, schedule);
    } else {
        claimRegisters<kValueRegisters>();
        roles.accumulate(params, schedule, warpgroup - 2);
    }
}

} // namespace infini::attention
