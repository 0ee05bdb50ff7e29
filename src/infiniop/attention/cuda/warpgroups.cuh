// Prefill on sm_90. One warp loads keys and values with bulk copies. Two warpgroups take 64 rows each, and take turns
// on the tensor cores, so that the softmax of one runs beside the products of the other. The keys go from last to
// first, which leaves all masking to the first steps.
#pragma once

#include "infiniop/attention/cuda/rows.cuh"
#include "infiniop/devices/nvidia/cuda/bulk.cuh"
#include "infiniop/devices/nvidia/cuda/warpgroup.cuh"

namespace infini::attention {

// A ring of tiles of keys, or of values.
template <int kKeys, int kWidth> struct Ring {
    static constexpr unsigned kStages = WarpgroupTiling::kStages;
    static constexpr int kStageBytes = 2 * kKeys * kWidth;
    using Matrix = SwizzledMatrix<kKeys>;

    struct Barriers {
        Barrier filled[kStages], emptied[kStages];
    };

    INFINI_INLINE void reset(int readingWarps) const {
        for (int stage = 0; stage < kStages; ++stage) {
            barriers.filled[stage].reset(1);
            barriers.emptied[stage].reset(readingWarps);
        }
    }

    INFINI_INLINE Matrix at(unsigned step) const { return {data + step % kStages * kStageBytes}; }
    INFINI_INLINE void await(unsigned step) const { barriers.filled[step % kStages].await(step / kStages); }
    INFINI_INLINE void release(unsigned step) const {
        if (threadIdx.x % 32 == 0) barriers.emptied[step % kStages].arrive();
    }

    // By a whole warp. Each lane for which `row` lies in the tile copies one box of keys.
    INFINI_INLINE void fill(unsigned step, const TensorMap &map, int row, int token, int head, int page) const {
        Barrier &filled = barriers.filled[step % kStages];
        barriers.emptied[step % kStages].await(int(step / kStages) - 1);
        if (row == 0) filled.arriveAndExpect(kStageBytes);
        __syncwarp();
#pragma unroll
        for (int column = 0; column < kWidth; column += Matrix::kTileColumns) {
            if (row < kKeys) startBoxCopy(at(step).packAt(row, column), map, column, token, head, page, filled);
        }
    }

    char *data;
    Barriers &barriers;
};

template <class T, int kDepth, int kValueDepth> struct Pipeline {
    static constexpr int kRows = WarpgroupTiling::kRows;
    static constexpr int kKeys = WarpgroupTiling{kDepth, kValueDepth}.keys();
    static constexpr int kWorkers = 2 * kWarpgroupThreads;
    static constexpr int kSetUpBarrier = 1, kTurnBarrier = 2; // And the one after it.
    using KeyRing = Ring<kKeys, kDepth>;
    using ValueRing = Ring<kKeys, kValueDepth>;

    INFINI_INLINE int firstKeyOf(int step) const { return (steps - 1 - step) * kKeys; }

    // A step needs its own keys and the values of the step before, so they are loaded in that order.
    INFINI_INLINE void load(const CacheMaps &maps) const {
        const Geometry &g = params.geometry;
        const int row = threadIdx.x * maps.keysPerBox;
        // The table has no entries beyond the sequence. Those boxes repeat the last one, and are masked.
        const int lastBox = (tile.sequence.keys - 1) / maps.keysPerBox * maps.keysPerBox;
        int token = 0, page = 0;
#pragma unroll 1
        for (int step = 0; step <= steps; ++step) {
            const int earlierToken = token, earlierPage = page;
            if (step < steps) {
                const int key = min(firstKeyOf(step) + row, lastBox);
                token = key % g.pageSize;
                page = g.pageOf(params.args, tile.sequence.index, key / g.pageSize);
                keys.fill(step, maps.k, row, token, kvHead, page);
            }
            if (step > 0) values.fill(step - 1, maps.v, row, earlierToken, kvHead, earlierPage);
        }
    }

    INFINI_INLINE void setUp(int worker) const {
        const Geometry &g = params.geometry;
        startLoadingRows<kWorkers, kRows, kDepth>(
            worker, static_cast<const T *>(params.args.q), g.depth, true,
            [&](int row) { return offsetOfQuery(g, tile, kvHead, row); },
            [&](int row, int column) { return queries.packAt(row, column); });
        // Values beyond the sequence may be NaN, which a weight of 0 would not remove.
        const int valid = tile.sequence.keys - firstKeyOf(0);
        if (valid < kKeys) {
            constexpr int kPacks = kValueDepth / kPackSize<T>;
            values.await(0);
#pragma unroll 1
            for (int i = valid * kPacks + worker; i < kKeys * kPacks; i += kWorkers) {
                *reinterpret_cast<Pack<T> *>(values.at(0).packAt(i / kPacks, i % kPacks * kPackSize<T>)) = {};
            }
        }
        awaitCopiesToShared();
        publishShared();
        meetAt(kSetUpBarrier, kWorkers);
    }

    INFINI_INLINE void startScores(Sums (&scores)[kKeys / 8], int step, int firstRow) const {
        beginProducts();
#pragma unroll
        for (int d = 0; d < kDepth; d += 16) {
            startProductOfRows<T, kKeys>(scores, queries.descriptorAt(firstRow, d), keys.at(step).descriptorAt(0, d),
                                         d > 0);
        }
        endProducts();
    }

    INFINI_INLINE void startSums(Sums (&sums)[kValueDepth / 8], Fragment (&weights)[kKeys / 16], int step) const {
        constexpr int kColumns = kValueDepth % 128 == 0 ? 128 : 64;
        values.await(step);
        pin(sums);
        pin(weights);
        beginProducts();
#pragma unroll
        for (int key = 0; key < kKeys; key += 16) {
#pragma unroll
            for (int column = 0; column < kValueDepth; column += kColumns) {
                startProduct<T, kColumns>(sums + column / 8, weights[key / 16],
                                          values.at(step).descriptorAt(key, column));
            }
        }
        endProducts();
    }

    // Each step's scores are computed beside the previous step's sums.
    INFINI_INLINE void accumulate(Sums (&sums)[kValueDepth / 8], RunningSoftmax<T> &softmax, int warpgroup) const {
        Sums scores[kKeys / 8];
        Fragment weights[kKeys / 16];
        const auto weigh = [&](int step) {
            pin(scores);
            keys.release(step);
            softmax.weigh(scores, firstKeyOf(step));
        };
        const auto roundWeights = [&] {
#pragma unroll
            for (int i = 0; i < kKeys / 16; ++i) weights[i] = fragmentOf<T>(scores[2 * i], scores[2 * i + 1]);
        };
        const auto awaitSums = [&] {
            awaitProducts<0>();
            pin(sums);
            pin(weights);
        };

        if (warpgroup == 1) arriveAt(kTurnBarrier, kWorkers);
        keys.await(0);
        startScores(scores, 0, 64 * warpgroup);
        awaitProducts<0>();
        weigh(0);
        roundWeights();
#pragma unroll 1
        for (int step = 1; step < steps; ++step) {
            keys.await(step);
            meetAt(kTurnBarrier + warpgroup, kWorkers);
            startScores(scores, step, 64 * warpgroup);
            startSums(sums, weights, step - 1);
            arriveAt(kTurnBarrier + 1 - warpgroup, kWorkers);
            awaitProducts<1>();
            weigh(step);
            awaitSums();
            values.release(step - 1);
            softmax.rescale(sums);
            roundWeights();
        }
        if (warpgroup == 0) meetAt(kTurnBarrier, kWorkers); // Takes the last turn that was passed on.
        startSums(sums, weights, steps - 1);
        awaitSums();
    }

    INFINI_INLINE void attend(int warpgroup) const {
        const int worker = threadIdx.x - kWarpgroupThreads;
        const int firstRow = worker / 32 * 16;
        RunningSoftmax<T> softmax(params, tile, kvHead, firstRow, tile.sequence.keys);
        Sums sums[kValueDepth / 8] = {};
        if (steps > 0) {
            setUp(worker);
            accumulate(sums, softmax, warpgroup);
        }
#pragma unroll
        for (int r = 0; r < 2; ++r) {
            const int row = firstRow + ownRow() + 8 * r;
            const OutputRow<T> out(params, tile.sequence, kvHead, tile.firstRow + row, softmax.total(r));
#pragma unroll
            for (int j = 0; j < kValueDepth / 8; ++j) {
                if (row < tile.rows) out.storeAlignedPair(8 * j + ownColumn(), sums[j][2 * r], sums[j][2 * r + 1]);
            }
        }
    }

    const Params &params;
    Tile tile;
    int kvHead, steps;
    SwizzledMatrix<kRows> queries;
    KeyRing keys;
    ValueRing values;
};

// A block for each tile of rows and each KV head. All four tensors are aligned.
template <class T, int kDepth, int kValueDepth>
__global__ __launch_bounds__(WarpgroupTiling::kThreads,
                             1) void prefillInWarpgroups(const __grid_constant__ CacheMaps maps,
                                                         const __grid_constant__ Params params) {
    using Pipeline = Pipeline<T, kDepth, kValueDepth>;
    extern __shared__ char pipelineMemory[];
    __shared__ typename Pipeline::KeyRing::Barriers keyBarriers;
    __shared__ typename Pipeline::ValueRing::Barriers valueBarriers;
    char *queries = pipelineMemory + -sharedAddressOf(pipelineMemory) % kSwizzlePeriod;
    char *keys = queries + Pipeline::kRows * kDepth * sizeof(T);
    char *values = keys + WarpgroupTiling::kStages * Pipeline::KeyRing::kStageBytes;
    const Geometry &g = params.geometry;
    const unsigned tiles = gridDim.x / g.kvHeads;
    awaitPreviousKernel();

    const Tile tile = Tiles{Pipeline::kRows}.at(g, params.args, blockIdx.x % tiles);
    if (tile.rows == 0) return;
    const int steps =
        (g.visibleTo(tile.sequence, tile.firstRow + tile.rows - 1) + Pipeline::kKeys - 1) / Pipeline::kKeys;
    const Pipeline pipeline{
        params, tile, int(blockIdx.x / tiles), steps, {queries}, {keys, keyBarriers}, {values, valueBarriers}};
    if (threadIdx.x == 0) {
        pipeline.keys.reset(Pipeline::kWorkers / 32);
        pipeline.values.reset(Pipeline::kWorkers / 32);
        publishShared();
    }
    __syncthreads();

    // The shuffle tells the compiler that a warp takes one branch, which lets it keep descriptors in uniform registers.
    const int warpgroup = __shfl_sync(~0U, threadIdx.x / kWarpgroupThreads, 0);
    if (warpgroup == 0) {
        releaseRegisters<24>();
        if (threadIdx.x < 32) pipeline.load(maps);
    } else {
        claimRegisters<240>();
        pipeline.attend(warpgroup - 1);
    }
}

} // namespace infini::attention
