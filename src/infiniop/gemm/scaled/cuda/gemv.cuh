// GEMV on tensor cores, for up to 8 rows of one matrix, or for rows that each choose their own. A block has 8 places,
// whose weights go from global memory straight into fragments, and its warps split K.
//
// Each load reads 128 bytes of 4 places. So a place or a row takes two lines of its operand, one for each half of those
// bytes, and only the products of equal halves are kept.
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/cuda/output.cuh"
#include "infiniop/gemm/scaled/cuda/operands.cuh"

namespace infini::scaled {

// The i-th 8 elements of these packs, as T.
template <class T, class Stored> INFINI_INLINE Pack<T> widenEight(const Pack<Stored> *packs, int i) {
    if constexpr (kSame<Stored, F8>) {
        Pack<T> wide;
#pragma unroll
        for (int j = 0; j < 4; ++j) wide.words[j] = widenPair<T>(U16(packs->words[2 * i + j / 2] >> j % 2 * 16));
        return wide;
    } else {
        return packs[i];
    }
}

// A warp's share of K. The 4 lines of x's operand are 4 rows, or for a single row the 4 steps of a turn.
template <class X, class W, int kRows, bool kBlockScales> class GemvWarp {
public:
    static constexpr int kRowTiles = (kRows + 3) / 4;

    INFINI_INLINE GemvWarp(const Params &params, int group, const int (&lines)[2], int firstOfX, int rows)
        : params_(params), rows_(rows), x_(params.x + (firstOfX + (kRows > 1 ? line() : 0)) * params.xPitch),
          xScales_(params.xBlocks.at(0, firstOfX + (kRows > 1 ? quad() : 0))) {
#pragma unroll
        for (int i = 0; i < 2; ++i) {
            weights_[i] = reinterpret_cast<const W *>(weightsAt(params, group, lines[i]));
            weightScales_[i] = params.weightBlocks.at(group, lines[i]);
        }
    }

    // At the end of the turn before. At the start of its own, the compiler would put them off until the weights are in.
    INFINI_INLINE void loadScales(int first) {
        const gemm::Scales &x = params_.xBlocks, &weights = params_.weightBlocks;
#pragma unroll
        for (int u = 0; u < (kBlockScales ? kInputs : 0); ++u) {
            const int step = first + (kRows > 1 ? u : quad());
            const bool isInside = step < params_.tiling.schedule.steps;
#pragma unroll
            for (int i = 0; i < 2; ++i)
                ofPlaces_[u][i] =
                    isInside && weights.data != nullptr ? weightScales_[i][step * weights.blockStride] : 1;
#pragma unroll
            for (int r = 0; r < kRowTiles; ++r) {
                const bool hasRow = kSame<X, F8> && x.data != nullptr && (kRows == 1 || 4 * r + quad() < rows_);
                ofRows_[u][r] = isInside && hasRow ? xScales_[4 * r * x.lineStride + step * x.blockStride] : 1;
            }
        }
    }

    // The kGemvLoads steps from `first` on.
    INFINI_INLINE void turn(int first) {
        const auto kOf = [&](int u) -> int { return (first + u) * kStepK + threadIdx.x % 8 * kPackSize<W>; };
        Pack<W> codes[kGemvLoads][2];
        Pack<X> inputs[kInputs][kRowTiles][kXPacks];
        float ofOwnStep[2] = {};
#pragma unroll
        for (int i = 0; i < 2 * kGemvLoads; ++i) {
            const int u = i % kGemvLoads, half = i / kGemvLoads;
            codes[u][half] = kOf(u) < params_.sizeK ? loadOnce(weights_[half] + kOf(u)) : Pack<W>{};
        }
#pragma unroll
        for (int u = 0; u < kInputs; ++u) {
            const int k = kOf(kRows > 1 ? u : line());
#pragma unroll
            for (int i = 0; i < kRowTiles * kXPacks; ++i) {
                const int r = i / kXPacks, p = i % kXPacks;
                const X *source = reinterpret_cast<const X *>(x_ + 4 * r * params_.xPitch) + k + p * kPackSize<X>;
                inputs[u][r][p] =
                    k < params_.sizeK && (kRows == 1 || 4 * r + line() < rows_) ? loadAligned(source) : Pack<X>{};
            }
        }
        __syncwarp(); // Keeps the compiler from putting off loads.
#pragma unroll
        for (int u = 0; u < kGemvLoads; ++u) {
            Accumulator sums[kRowTiles] = {};
#pragma unroll
            for (int i = 0; i < kPackSize<W> / 8; ++i) {
                const Pack<T> upper = widenEight<T>(&codes[u][0], i), lower = widenEight<T>(&codes[u][1], i);
#pragma unroll
                for (int r = 0; r < kRowTiles; ++r)
                    multiplyAddPacks<T>(sums[r], upper, lower, widenEight<T>(inputs[u % kInputs][r], i));
            }
#pragma unroll
            for (int i = 0; i < 2 * kRowTiles; ++i) {
                const float *pair = sums[i / 2] + i % 2 * 2;
                const float kept = ownRow() % 2 == 0 ? pair[0] : pair[1];
                if constexpr (kRows > 1) {
                    acc_[i] = fmaf(kept, scaleOf(u, i % 2, i / 2), acc_[i]);
                } else {
                    ofOwnStep[i] = quad() == u ? kept : ofOwnStep[i];
                }
            }
        }
#pragma unroll
        for (int i = 0; i < (kRows == 1 ? 2 : 0); ++i) acc_[i] = fmaf(ofOwnStep[i], scaleOf(0, i, 0), acc_[i]);
    }

    INFINI_INLINE void store(float (*sums)[kGemvPlaces]) const {
#pragma unroll
        for (int i = 0; i < 2 * kRowTiles; ++i) {
            const float total =
                kRows > 1 ? acc_[i] + __shfl_xor_sync(~0U, acc_[i], 4) : reduceLanes<8>(acc_[i], Plus());
            if (threadIdx.x % 8 < min(kRows, 4)) sums[i / 2 * 4 + quad()][i % 2 * 4 + line()] = total;
        }
    }

    // Of the operands, and of x's among the lane's sums.
    static INFINI_INLINE int line() { return threadIdx.x % 32 / 8; }
    static INFINI_INLINE int quad() { return threadIdx.x % 4; }

private:
    using T = typename HalfOf<X>::Type;
    static constexpr int kStepK = kSwizzleBytes / sizeof(W), kXPacks = sizeof(X) / sizeof(W);
    static constexpr int kInputs = kRows > 1 ? kGemvLoads : 1;

    INFINI_INLINE float scaleOf(int u, int half, int r) const {
        return kBlockScales ? ofPlaces_[u][half] * ofRows_[u][r] : 1.0F;
    }

    const Params &params_;
    const int rows_;
    const char *x_;
    const W *weights_[2];
    const float *xScales_, *weightScales_[2];
    float ofPlaces_[kInputs][2], ofRows_[kInputs][kRowTiles];
    float acc_[2 * kRowTiles] = {};
};

// The rows of x and of the weights are whole aligned packs. kRows is 1, 4 or 8.
template <class X, class W, int kRows, bool kBlockScales>
__global__ __launch_bounds__(32 * kMostGemvWarps, kRows == 1 ? 2 : 1) void gemv(const __grid_constant__ Params params) {
    using Warp = GemvWarp<X, W, kRows, kBlockScales>;
    __shared__ float exchange[kMostGemvWarps][kRows][kGemvPlaces];
    const gemm::Tiling &tiling = params.tiling;
    const gemm::Output &out = tiling.output;
    const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0), warps = blockDim.x / 32, steps = tiling.schedule.steps;
    const bool isChosen = kRows == 1 && tiling.rows.mode == gemm::Rows::kChosen, isGated = tiling.columns.isGated;
    // Rows that choose go fastest, since some may have one matrix.
    const unsigned block = isChosen ? blockIdx.x / tiling.rows.count : blockIdx.x;
    const int firstRow = isChosen ? blockIdx.x - block * tiling.rows.count : 0;
    const int rows = kRows == 1 ? 1 : tiling.rows.count;
    const int firstOfX = isChosen ? unsigned(firstRow) / tiling.rows.fanOut : 0;
    const int firstColumn = (isGated ? 4 : kGemvPlaces) * block;
    const auto lineOf = [&](unsigned i) { return tiling.columns.lineOf(firstColumn + (isGated ? i % 4 : i), i / 4); };
    awaitPreviousKernel();

    const int group = isChosen ? tiling.rows.order[firstRow] : 0;
    if (group < 0 || group >= tiling.rows.groups) return;
    // Thread 8 r + i finishes place i of row r. Its terms wait in the L2 cache, since registers are short.
    const gemm::Terms &given = tiling.terms;
    const int row = threadIdx.x / kGemvPlaces, own = threadIdx.x % kGemvPlaces;
    if (row == 0) gemm::prefetchTerms(given, group, lineOf(own));

    Warp multiplier(params, group, {lineOf(Warp::line()), lineOf(4 + Warp::line())}, firstOfX, rows);
    multiplier.loadScales(warp * kGemvLoads);
#pragma unroll 1
    for (int first = warp * kGemvLoads; first < steps; first += warps * kGemvLoads) {
        multiplier.turn(first);
        multiplier.loadScales(first + warps * kGemvLoads);
    }
    multiplier.store(exchange[warp]);

    const int column = firstColumn + own;
    const bool writes = row < rows && column < out.columns && (!isGated || own < 4);
    gemm::Epilogue terms{};
    float rowScale = 0, residual = 0;
    if (writes && out.hasResidual)
        residual = gemm::loadElement(out.residual, (firstRow + row) * out.residualPitch + column, out.type);
    if (row < rows) {
        rowScale = gemm::scaleAt(given.rowScales, 0, firstOfX + row);
        terms = gemm::termsOfLine(given, group, lineOf(own));
    }
    __syncthreads();
    if (warp >= Warp::kRowTiles) return;
    float total = 0;
#pragma unroll 4
    for (int w = 0; w < warps; ++w) total += exchange[w][row % kRows][own];
    float value[] = {fmaf(total * rowScale, terms.scale, terms.bias)};
    const float up[] = {__shfl_down_sync(~0U, value[0], 4)};
    gemm::activate(out.activation, value, up);
    if (out.hasResidual) value[0] += residual;
    if (writes) gemm::storeElement(out, (firstRow + row) * out.pitch + column, value[0]);
}

} // namespace infini::scaled
