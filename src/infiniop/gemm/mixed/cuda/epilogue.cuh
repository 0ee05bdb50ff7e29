// A lane's accumulators lie down the columns of y. They pass through shared memory, a piece of the tile's rows at a
// time, which turns them into rows and adds up the turns.
#pragma once

#include "infiniop/gemm/mixed/cuda/mainloop.cuh"
#include "infiniop/gemm/mixed/cuda/store.cuh"

namespace infini::mixed {

template <class T, int kRows, class Source> class Epilogue {
public:
    // Before the mainloop, which hides these loads as long as nothing looks at the values.
    INFINI_INLINE Epilogue(const Params &params, const Work &work, Seat seat)
        : firstColumn_(Source::panelOfLane(seat.panel) * kPanel + ownRow()) {
        const bool addsBias = params.bias != nullptr && seat.turn == 0 && work.split == 0;
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const int n = min(work.firstPanel * kPanel + firstColumn_ + 8 * c, params.extents.columns - 1);
            scales_[c] = Source::columnScaleAt(params, n);
            biases_[c] = 0;
            if (addsBias && params.biasType == RealType::kF32)
                biases_[c] = static_cast<const U32 *>(params.bias)[Source::biasPlaceOf(n)];
            if (addsBias && params.biasType != RealType::kF32)
                biases_[c] = static_cast<const U16 *>(params.bias)[Source::biasPlaceOf(n)];
        }
    }

    INFINI_INLINE void write(const Accumulators<kRows> &acc, float *pieces, const Params &params, const Work &work,
                             Seat seat) const {
        const Tiling &tiling = params.tiling;
        const int pitch = tiling.across * kPanel + kPiecePadding;
        float scales[4], biases[4];
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            scales[c] = widen(scales_[c]) * (params.alpha * Decoder<T, Source::kEncoding.code>::kShrinkage);
            biases[c] = params.biasType == RealType::kF16
                            ? halfOf<F16>(biases_[c], 0)
                            : __uint_as_float(biases_[c] << (params.biasType == RealType::kF32 ? 0 : 16));
        }
        // Warpgroups that need nothing of each other stay apart, so that one's epilogue overlaps another's mainloop.
        const bool isApart = tiling.turns == 1 && tiling.across % 4 == 0;
        const auto synchronise = [&] {
            namedBarrierSync(isApart ? 1 + seat.panel / 4 : 1, isApart ? kWarpgroupThreads : 32 * tiling.warps());
        };
        float *const own = pieces + (seat.turn * kPieceRows + ownColumn()) * pitch + firstColumn_;
        // A warp finishes whole rows of its warpgroup, or else its own panel.
        const int lane = threadIdx.x % 32, firstRow = isApart ? seat.panel % 4 : lane / 8;
        const int column = isApart ? seat.panel / 4 * 4 * kPanel + 4 * lane : seat.panel * kPanel + lane % 8 * 4;
#pragma unroll 1
        for (int top = 0; top < work.rows; top += kPieceRows) {
#pragma unroll
            for (int piece = 0; piece < kRows; piece += kPieceRows) {
                if (piece != top) continue;
#pragma unroll
                for (int i = 0; i < kPieceRows; ++i) {
                    const int r = i / 8, c = i / 2 % 4, e = i % 2;
                    own[(8 * r + e) * pitch + 8 * c] =
                        fmaf(acc[c / 2][piece / 8 + r][c % 2 * 2 + e], scales[c], biases[c]);
                }
            }
            synchronise();
            if (seat.turn == 0) finishPiece(pieces + column, pitch, params, work, top, firstRow, work.firstPanel * kPanel + column);
            synchronise();
        }
    }

private:
    static constexpr int kPieceRows = pieceRowsOf(kRows);

    // A lane has a quad of every fourth row.
    static INFINI_INLINE void finishPiece(const float *quads, int pitch, const Params &params, const Work &work, int top,
                                          int first, int n) {
        constexpr int kOwnRows = kPieceRows / 4;
        const auto quadAt = [&](int row) { return *reinterpret_cast<const float4 *>(quads + (first + row) * pitch); };
        float4 totals[kOwnRows];
#pragma unroll
        for (int r = 0; r < kOwnRows; ++r) totals[r] = quadAt(4 * r);
#pragma unroll 4
        for (int turn = 1; turn < params.tiling.turns; ++turn) {
#pragma unroll
            for (int r = 0; r < kOwnRows; ++r) totals[r] = totals[r] + quadAt(turn * kPieceRows + 4 * r);
        }
        storeQuads(params.y, params.yType, work.split * params.splitPitch + (work.firstRow + top + first) * params.yPitch + n,
                   4 * params.yPitch, (work.rows - top - first + 3) >> 2, params.extents.columns - n, totals);
    }

    int firstColumn_; // In the tile
    typename Source::ColumnScale scales_[4];
    U32 biases_[4];
};

} // namespace infini::mixed
