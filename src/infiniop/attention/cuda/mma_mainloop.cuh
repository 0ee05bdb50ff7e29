// A block's attention of one tile of rows over a range of keys, which stream through a cp.async pipeline.
#pragma once

#include "infiniop/attention/cuda/epilogue.cuh"
#include "infiniop/attention/cuda/f8_gemms.cuh"
#include "infiniop/attention/cuda/indices.cuh"
#include "infiniop/attention/cuda/load.cuh"

namespace infini::attention {

template <class T, bool kIsF8> struct CacheOf { using Element = T; };
template <class T> struct CacheOf<T, true> { using Element = U8; };

// kSizes are the members of an MmaTiling, after the first two.
template <class T, unsigned kVariants, int... kSizes> class MmaMainloop {
public:
    static constexpr unsigned kMay = kVariants;
    using Cached = typename CacheOf<T, (kMay & kF8Cache) != 0>::Element;
    static constexpr MmaTiling tiling() { return {sizeof(T), sizeof(Cached), kSizes...}; }
    static constexpr int kThreads = tiling().threads(), kRows = tiling().rows(), kKeys = tiling().keys();
    static constexpr int kPartialFloats = partialFloats(tiling().valueDim);
#if __CUDA_ARCH__ >= 900
    static constexpr bool kTakesClusters = kRows == 16;
#else
    static constexpr bool kTakesClusters = false;
#endif

    INFINI_INLINE MmaMainloop(const Params &params, const RowTile &tile, int kvHead, int firstKey, int endKey)
        : params_(params), g_(params.geometry), tile_(tile), kvHead_(kvHead), firstKey_(firstKey), endKey_(endKey),
          steps_((endKey - firstKey + kKeys - 1) / kKeys) {}

    // Writes the rows of out, or if there are `partials` one of those for each row.
    INFINI_INLINE void attend(float *partials) const {
        const int warp = threadIdx.x / 32;
        const int firstRow = warp % kRowWarps * 16;
        const int keyWarp = warp / kRowWarps % kKeyWarps;
        const int firstColumn = warp / kRowWarps / kKeyWarps * kColumnsPerWarp;

        OnlineSoftmax<T, kMay> softmax(params_, tile_, kvHead_, firstRow, endKey_);
        KeyRange plainKeys = softmax.plainKeysOf(g_, tile_, firstRow, 16);
        plainKeys.end = min(plainKeys.end, endKey_);
        Accumulator acc[kColumnsPerWarp / 8] = {}, settled[kColumnsPerWarp / 8] = {}; // The second is for kCompensated.
        float factors[2];
#pragma unroll 1
        for (int step = -kStages; step < steps_; ++step) {
            if constexpr (kStages > 1) awaitCopyGroups<kStages - 2>();
            __syncthreads();
            if (step > -kStages) startLoading(step + kStages - 1);
            if (step == 1 - kStages) startLoadingQueries(); // The keys are further away.
            endCopyGroup();
            locate(step + kStages);
            if (step < 0) continue;
            if constexpr (kStages == 1) { // No room to load ahead.
                awaitCopiesToShared();
                __syncthreads();
            }
            if constexpr (kDecodesToF16) {
                if (step == 0) prepareQueries(queries().from(firstRow), warp < kRowWarps, factors);
            }
            if (kRowWarps > 1 && firstRow >= tile_.rows) continue;

            const int firstKey = keyWarp * kKeysPerWarp;
            Accumulator scores[kKeysPerWarp / 8] = {};
            if constexpr (kDecodesToF16) {
                gemmF8QK(scores, {reinterpret_cast<F16 *>(queries().from(firstRow).data)}, keysOf(step).from(firstKey));
#pragma unroll
                for (int i = 0; i < kKeysPerWarp / 2; ++i) scores[i / 4][i % 4] *= factors[i % 4 / 2];
            } else {
                gemmQK(scores, queries().from(firstRow), keysOf(step).from(firstKey));
            }
            const int key = firstKey_ + step * kKeys + firstKey;
            softmax.weigh(scores, key, key >= plainKeys.first && key + kKeysPerWarp <= plainKeys.end);
            softmax.rescale(acc);
            if constexpr (kDecodesToF16) {
                gemmF8PV(acc, scores, valuesOf(step).from(firstKey, firstColumn));
            } else {
                gemmPV(acc, scores, valuesOf(step).from(firstKey, firstColumn));
            }
            if constexpr ((kMay & kCompensated) != 0) {
                softmax.rescale(settled);
#pragma unroll
                for (int i = 0; i < kColumnsPerWarp / 2; ++i) settle(settled[i / 4][i % 4], acc[i / 4][i % 4]);
            }
        }
        if constexpr ((kMay & kCompensated) != 0) {
#pragma unroll
            for (int i = 0; i < kColumnsPerWarp / 2; ++i) acc[i / 4][i % 4] += settled[i / 4][i % 4];
        }
        awaitCopiesToShared();
        __syncthreads();

#pragma unroll
        for (int r = 0; r < 2; ++r) {
            float *result = resultOf(keyWarp, firstRow + ownRow() + 8 * r);
            if constexpr (kDecodesToF16) {
#pragma unroll
                for (int j = 0; j < kColumnsPerWarp / 8; j += 2) {
                    *reinterpret_cast<float4 *>(result + firstColumn + 8 * j + 2 * ownColumn()) = {
                        acc[j][2 * r], acc[j + 1][2 * r], acc[j][2 * r + 1], acc[j + 1][2 * r + 1]};
                }
            } else {
                storePartialColumns(result + firstColumn, acc, r);
            }
            const float2 weights{softmax.maximum[r], softmax.total(r)};
            if (firstColumn + ownColumn() == 0) *reinterpret_cast<float2 *>(result + kValueDim) = weights;
        }
        __syncthreads();
        epilogue(partials);
        __syncthreads();
    }

    // For attend(), in a cluster whose blocks each have some of the keys.
    static INFINI_INLINE float *partialsInCluster() { return resultOf(kKeyWarps, 0); }

    // After that, by all of them.
    INFINI_INLINE void mergeCluster(int rank, int blocks) const {
        clusterArrive();
        clusterWait();
#pragma unroll 1
        for (int i = threadIdx.x / 32 * blocks * 32 + rank * 32 + threadIdx.x % 32; i < tile_.rows * Columns::kPerRow;
             i += blocks * kThreads) {
            const int row = i / Columns::kPerRow;
            Columns columns(i % Columns::kPerRow);
            columns.absorbAll(blocks, [&](int block) { return inClusterBlock(resultOf(kKeyWarps, row), block); });
            columns.template storeOutput<T, kMay>(params_, tile_.sequence, kvHead_, tile_.firstRow + row);
        }
        clusterArriveRelaxed(); // No block leaves while another reads its memory.
        clusterWait();
    }

private:
    static constexpr int kHeadDim = tiling().headDim, kValueDim = tiling().valueDim;
    static constexpr int kRowWarps = tiling().rowWarps, kKeyWarps = tiling().keyWarps;
    static constexpr int kKeysPerWarp = tiling().keysPerWarp, kColumnsPerWarp = kValueDim / tiling().valueWarps;
    static constexpr int kStages = tiling().stages;
    static constexpr int kStageSize = tiling().stageBytes() / sizeof(Cached);
    static constexpr bool kDecodesToF16 = kIsHalf<T> && !kSame<T, Cached>;
    static constexpr bool kIsReadOnce = kKeyWarps > 1; // One tile then has all the rows, or the keys are few.

    using Columns = PartialColumns<kValueDim>;

    struct KvOffsets {
        I64 key, value;
    };

    static INFINI_INLINE char *memory() {
        extern __shared__ __align__(kSwizzleBytes) char blockMemory[];
        return blockMemory;
    }
    static INFINI_INLINE SharedRows<T, kHeadDim> queries() { return {reinterpret_cast<T *>(memory())}; }
    static INFINI_INLINE SharedRows<Cached, kHeadDim> keysOf(unsigned step) {
        return {reinterpret_cast<Cached *>(queries().from(kRows).data) + step % kStages * kStageSize};
    }
    static INFINI_INLINE SharedRows<Cached, kValueDim> valuesOf(unsigned step) {
        return {keysOf(step).from(kKeys).data};
    }
    static INFINI_INLINE KvOffsets *offsetsOf(unsigned step) {
        return reinterpret_cast<KvOffsets *>(keysOf(0).data + kStages * kStageSize) + step % 2 * kKeys;
    }
    static INFINI_INLINE float *resultOf(int keyWarp, int row) {
        return reinterpret_cast<float *>(memory()) + (keyWarp * kRows + row) * kPartialFloats;
    }

    // Looks up each key of a step once, a barrier ahead of its load.
    INFINI_INLINE void locate(int step) const {
#pragma unroll 1
        for (int i = threadIdx.x; i < kKeys && step < steps_; i += kThreads) {
            const int key = firstKey_ + step * kKeys + i, sequence = tile_.sequence.index;
            KvOffsets offsets{kAbsent, kAbsent};
            if (key < endKey_) {
                const auto [page, head, row] =
                    __builtin_expect(g_.headsInSlots != 0, false)
                        ? g_.listedPlaceOf(params_.args, sequence, kvHead_, key)
                        : Geometry::Place{
                              g_.template pageOf<true, kMay>(params_.args, sequence, g_.byPageSize.quotientOf(key)),
                              kvHead_, g_.byPageSize.remainderOf(key)};
                offsets = {g_.k.of(U32(page), U32(head), U32(row)), g_.v.of(U32(page), U32(head), U32(row))};
            }
            offsetsOf(step)[i] = offsets;
        }
    }

    INFINI_INLINE void startLoading(int step) const {
        if (step >= steps_) return;
        const KvOffsets *offsets = offsetsOf(step);
        startLoadingRows<kThreads, kKeys, kHeadDim, kIsReadOnce>(
            threadIdx.x, static_cast<const Cached *>(params_.args.k), g_.headDim, params_.aligned,
            [&](int row) { return offsets[row].key; },
            [&](int row, int column) { return keysOf(step).at(row, column); });
        startLoadingRows<kThreads, kKeys, kValueDim, kIsReadOnce>(
            threadIdx.x, static_cast<const Cached *>(params_.args.v), g_.valueDim, params_.aligned,
            [&](int row) { return offsets[row].value; },
            [&](int row, int column) { return valuesOf(step).at(row, column); });
    }

    INFINI_INLINE void startLoadingQueries() const {
        startLoadingRows<kThreads, kRows, kHeadDim>(
            threadIdx.x, static_cast<const T *>(params_.args.q), g_.headDim, params_.aligned,
            [&](int row) { return offsetOfQuery(g_, tile_, kvHead_, row); },
            [&](int row, int column) { return queries().at(row, column); });
    }

    // Merges the results of the warps that shared the keys.
    INFINI_INLINE void epilogue(float *partials) const {
#pragma unroll 1
        for (int i = threadIdx.x; i < tile_.rows * Columns::kPerRow; i += kThreads) {
            const int row = i / Columns::kPerRow;
            Columns columns(i % Columns::kPerRow);
            columns.template absorbAll<kKeyWarps>(kKeyWarps, [&](int keyWarp) { return resultOf(keyWarp, row); });
            if (partials != nullptr) {
                columns.store(partials + row * kPartialFloats);
            } else {
                columns.template storeOutput<T, kMay>(params_, tile_.sequence, kvHead_, tile_.firstRow + row);
            }
        }
    }

    const Params &params_;
    const Geometry &g_;
    const RowTile tile_;
    const int kvHead_, firstKey_, endKey_, steps_;
};

} // namespace infini::attention
