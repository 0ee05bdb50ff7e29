// The same GEMM with cp.async and mma.sync: for sm_80, and on any GPU for rows that TMA cannot read. It takes any
// alignment. F8 is widened to 16 bits, so sums have all the precision of F32.
#pragma once

#include "infiniop/gemm/cuda/output.cuh"
#include "infiniop/gemm/cuda/scheduler.cuh"
#include "infiniop/gemm/scaled/cuda/operands.cuh"

namespace infini::scaled {

// Copies a pack of which only `present` bytes lie in its row, with zeros for the rest.
__device__ __noinline__ void copyPackSlowly(char *shared, const char *global, int present) {
    *reinterpret_cast<Pack<U8> *>(shared) = Slot<U8>(0, present).load(reinterpret_cast<const U8 *>(global), 1);
}

// A thread's share of the rows of one operand's tile.
template <int kRows> struct RowCopier {
    static constexpr int kRowsAtOnce = kMmaThreads / gemm::kPacksPerTileRow;
    const char *rows[kRows / kRowsAtOnce];

    template <class RowAt> INFINI_INLINE explicit RowCopier(RowAt rowAt) {
#pragma unroll
        for (int i = 0; i < kRows / kRowsAtOnce; ++i)
            rows[i] = rowAt(i * kRowsAtOnce + threadIdx.x / gemm::kPacksPerTileRow);
    }

    INFINI_INLINE void start(char *tile, int offset, int rowBytes) const {
        const int own = threadIdx.x % gemm::kPacksPerTileRow * kPackBytes, left = rowBytes - offset - own;
        char *target = tile + gemm::swizzledOffset(threadIdx.x / gemm::kPacksPerTileRow, own);
#pragma unroll
        for (int i = 0; i < kRows / kRowsAtOnce; ++i, target += kRowsAtOnce * kSwizzleBytes) {
            if (rows[i] == nullptr) continue;
            if (left >= kPackBytes && misalignmentOf(rows[i]) == 0) {
                startCopyToShared(target, rows[i] + offset + own);
            } else {
                copyPackSlowly(target, rows[i] + offset + own, left);
            }
        }
    }
};

// The weights are mma's left operand, as on sm_90.
template <class X, class W, int kRows, bool kBlockScales, int kStages> class MmaTile {
public:
    using TileTerms = gemm::TileTerms<kRows, kTilePlaces>;

    INFINI_INLINE void multiply(const Params &params, const gemm::Tile &tile, const TileTerms &terms) {
        const RowCopier<kTilePlaces> weights([&](int i) {
            const bool isUsed = tile.place + i < params.tiling.columns.places();
            return isUsed ? weightsAt(params, tile.group, params.tiling.columns.lineOf(tile.place + i)) : nullptr;
        });
        const RowCopier<kRows> x(
            [&](int i) { return i < tile.count ? params.x + terms.xRows[i] * params.xPitch : nullptr; });
        PlaceScales scales(params, tile, firstPlace() + ownRow());
#pragma unroll 1
        for (int i = 1 - kStages; i < tile.steps; ++i) {
            awaitCopyGroups<kStages - 2>();
            __syncthreads();
            if (const int next = i + kStages - 1; next < tile.steps) {
                const int step = tile.firstStep + next;
                char *stage = stageAt(next % kStages);
                weights.start(stage, step * kSwizzleBytes, params.sizeK * int(sizeof(W)));
#pragma unroll 1
                for (int t = 0; t < kXTiles; ++t)
                    x.start(stage + kWeightStageBytes + t * kRows * kSwizzleBytes, (step * kXTiles + t) * kSwizzleBytes,
                            params.sizeK * int(sizeof(X)));
                if constexpr (kScalesRows)
                    startRowScales<kMmaThreads>(params, scalesAt(next % kStages), step, tile.count, threadIdx.x,
                                                [&](int row) { return terms.xRows[row]; });
            }
            endCopyGroup();
            if (i >= 0 && firstRow() < tile.count) multiplyStage(params, i % kStages, scales);
        }
    }

    // Through the stages' memory.
    INFINI_INLINE void drain(const gemm::Output &out, const gemm::Tile &tile, const TileTerms &terms) const {
        using Row = float[kTilePlaces + 4];
        static_assert(kRows * sizeof(Row) <= kStages * kStageBytes);
        Row *staged = reinterpret_cast<Row *>(stageAt(0));
        __syncthreads();
#pragma unroll
        for (int i = 0; i < kPlaceParts * kRowParts * 4; ++i) {
            const int p = i / 4 / kRowParts, r = i / 4 % kRowParts;
            staged[firstRow() + 8 * r + ownColumn() + i % 2][firstPlace() + 16 * p + i % 4 / 2 * 8 + ownRow()] =
                acc_[p][r][i % 4];
        }
        __syncthreads();
        gemm::RowWriter<kTilePlaces> writer(out, terms, 0, threadIdx.x);
#pragma unroll 1
        for (int row = threadIdx.x / 16; row < tile.count; row += 32) {
#pragma unroll
            for (int r = 0; r < 2; ++r) writer.read(r, staged[row + 16 * r], terms, tile, row + 16 * r);
            writer.write(out, tile);
        }
    }

private:
    using T = typename HalfOf<X>::Type;
    static constexpr int kStepK = kSwizzleBytes / sizeof(W), kXTiles = sizeof(X) / sizeof(W);
    static constexpr bool kScalesRows = kBlockScales && kSame<X, F8>;
    static constexpr int kStageBytes = kWeightStageBytes + kXTiles * kRows * kSwizzleBytes;
    static constexpr int kRowWarps = kRows > 64 ? 2 : 1, kPlaceWarps = kMmaThreads / 32 / kRowWarps;
    static constexpr int kPlaceParts = kTilePlaces / kPlaceWarps / 16, kRowParts = kRows / kRowWarps / 8;
    using Accumulators = Accumulator[kPlaceParts][kRowParts];

    static INFINI_INLINE char *stageAt(int stage) {
        extern __shared__ Pack<char> mmaStages[];
        return reinterpret_cast<char *>(mmaStages) + stage * kStageBytes;
    }
    static INFINI_INLINE float *scalesAt(int stage) {
        return reinterpret_cast<float *>(stageAt(kStages)) + stage * kRows;
    }
    static INFINI_INLINE int firstPlace() { return threadIdx.x / 32 % kPlaceWarps * 16 * kPlaceParts; }
    static INFINI_INLINE int firstRow() { return threadIdx.x / 32 / kPlaceWarps * 8 * kRowParts; }

    static INFINI_INLINE void accumulate(Accumulators &acc, const char *stage) {
        constexpr int kTileK = kStepK / kXTiles;
#pragma unroll 4
        for (int k = 0; k < kStepK; k += 16) {
            Fragment weights[kPlaceParts];
#pragma unroll
            for (int p = 0; p < kPlaceParts; ++p) weights[p] = loadOperand<T, W>(stage, firstPlace() + 16 * p, k);
#pragma unroll
            for (int r = 0; r < kRowParts; r += 2) {
                const Fragment x = loadOperand<T, X>(stage + kWeightStageBytes + k / kTileK * kRows * kSwizzleBytes,
                                                     firstRow() + 8 * r, k % kTileK);
#pragma unroll
                for (int i = 0; i < 2 * kPlaceParts; ++i)
                    multiplyAdd<T>(acc[i / 2][r + i % 2], weights[i / 2], x.parts[i % 2], x.parts[i % 2 + 2]);
            }
        }
    }

    INFINI_INLINE void multiplyStage(const Params &params, int stage, PlaceScales &scales) {
        if constexpr (kBlockScales) {
            static_assert(kPlaceParts == 1);
            float ofPlaces[2];
            scales.load(ofPlaces);
            Accumulators sums = {};
            accumulate(sums, stageAt(stage));
            StepScales<kRowParts>(ofPlaces, kScalesRows && params.xBlocks.data != nullptr, scalesAt(stage) + firstRow())
                .promote(acc_[0], sums[0]);
        } else {
            accumulate(acc_, stageAt(stage));
        }
    }

    Accumulators acc_ = {};
};

template <class X, class W, int kRows, bool kBlockScales, int kStages>
__global__ __launch_bounds__(kMmaThreads) void mmaGemm(const __grid_constant__ Params params) {
    using Multiplier = MmaTile<X, W, kRows, kBlockScales, kStages>;
    __shared__ typename Multiplier::TileTerms terms;
    gemm::TileScheduler scheduler(params.tiling);
    awaitPreviousKernel();

#pragma unroll 1
    for (gemm::Tile tile; (tile = scheduler.next()).count > 0;) {
        __syncthreads();
        terms.template load<kMmaThreads>(params.tiling, tile, threadIdx.x);
        __syncthreads();
        Multiplier multiplier;
        multiplier.multiply(params, tile, terms);
        multiplier.drain(params.tiling.output, tile, terms);
    }
    if (threadIdx.x < 32) gemm::checkSegments(params.tiling);
}

} // namespace infini::scaled
