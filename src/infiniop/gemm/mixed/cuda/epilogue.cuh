// A lane's accumulators lie down the columns of y. They pass through shared memory, a piece of the tile's rows at a
// time, which turns them into rows and adds up the turns.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/cuda/output.cuh"
#include "infiniop/gemm/mixed/cuda/decode.cuh"
#include "infiniop/gemm/mixed/cuda/schedule.cuh"

namespace infini::mixed {

// Unless kIsGeneral, there is one matrix, and no activation or residual.
template <class T, int kRows, class Source, bool kIsGeneral> class Epilogue {
public:
    // Before the mainloop, which hides these loads as long as nothing looks at the values.
    INFINI_INLINE Epilogue(const Params &params, const Tile &tile, Seat seat)
        : params_(params), tile_(tile), seat_(seat), listed_(listedAt(0)) {
        const gemm::Terms &terms = params.tiling.terms;
        const bool addsBias = terms.bias != nullptr && seat.turn == 0 && tile.split == 0;
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const int n = min(params.panelOf(firstPanelOf(tile) + seat.panel) * kPanel + 8 * c + ownRow(),
                              params.extents.columns - 1);
            const I64 at = tile.group * terms.biasGroupStride + Source::biasPlaceOf(n) * terms.biasStride;
            scales_[c] = Source::columnScaleAt(params, tile.group, n);
            biases_[c] = 0;
            if (addsBias && terms.biasType == gemm::Element::kF32)
                biases_[c] = static_cast<const U32 *>(terms.bias)[at];
            if (addsBias && terms.biasType != gemm::Element::kF32)
                biases_[c] = static_cast<const U16 *>(terms.bias)[at];
        }
    }

    template <bool kHasStmatrix> INFINI_INLINE void write(const Accumulators<kRows> &acc, float *pieces) {
        // Or the compiler works out dozens of addresses before the first tile, and keeps them through the mainloop.
        asm volatile("" : "+r"(seat_.panel), "+r"(seat_.turn));
        const gemm::Element biasType = params_.tiling.terms.biasType;
        float scales[4], biases[4];
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            scales[c] = widen(scales_[c]) * (params_.alpha * Decoder<T, Source>::kShrinkage);
            biases[c] = biasType == gemm::Element::kF16
                            ? halfOf<F16>(biases_[c], 0)
                            : __uint_as_float(biases_[c] << (biasType == gemm::Element::kF32 ? 0 : 16));
        }
        // Of the lane's column c, and its even or odd row among those from 8 r on.
        const auto valueAt = [&](int r, int c, int odd) {
            return fmaf(acc[c / 2][r][c % 2 * 2 + odd], scales[c], biases[c]);
        };
        if constexpr (kHasStmatrix && !kIsGeneral) {
            if (params_.writesPacks) return writePacks(reinterpret_cast<char *>(pieces), valueAt);
        }
        writePieces(pieces, valueAt);
    }

private:
    static constexpr int kPieceRows = pieceRowsOf(kRows);

    // The usual case of many rows, in which a warp needs no other: a quarter of the instructions.
    template <class ValueAt> INFINI_INLINE void writePacks(char *pieces, ValueAt valueAt) const {
        constexpr int kLineBytes = kPanel * sizeof(T), kAtOnce = 4;
        const gemm::Output &out = params_.tiling.output;
        const int lane = threadIdx.x % 32, n = tile_.place + seat_.panel * kPanel + lane % 4 * 8;
        const auto packAt = [&](int r, int row, int pack) {
            return reinterpret_cast<T *>(pieces + ((seat_.panel * kAtOnce + r % kAtOnce) * 8 + row) * kLineBytes +
                                         (pack ^ row / 2) * kPackBytes);
        };
        const int rows = n < out.columns ? tile_.count - ownRow() : 0;
        T *y = static_cast<T *>(out.y) + (tile_.first + ownRow()) * out.pitch + n;
#pragma unroll
        for (int first = 0; first < kRows / 8; first += kAtOnce) {
#pragma unroll
            for (int r = first; r < first + kAtOnce && r < kRows / 8; ++r) {
                Fragment fragment;
#pragma unroll
                for (int c = 0; c < 4; ++c) fragment.parts[c] = narrowPair<T>(valueAt(r, c, 0), valueAt(r, c, 1));
                storeFragment<true>(fragment, packAt(r, lane % 8, lane / 8));
            }
            __syncwarp();
            Pack<T> packs[kAtOnce];
#pragma unroll
            for (int r = 0; r < kAtOnce; ++r) packs[r] = loadAligned(packAt(r, ownRow(), lane % 4));
#pragma unroll
            for (int r = first; r < first + kAtOnce && r < kRows / 8; ++r, y += 8 * out.pitch) {
                if (8 * r < rows) storeAligned(packs[r - first], y);
            }
            __syncwarp();
        }
    }

    template <class ValueAt> INFINI_INLINE void writePieces(float *pieces, ValueAt valueAt) {
        const Blocking &blocking = params_.blocking;
        const int pitch = blocking.across * kPanel + kPiecePadding;
        // Warpgroups that need nothing of each other stay apart, so that one's epilogue overlaps another's mainloop.
        const bool isApart = blocking.turns == 1 && blocking.across % 4 == 0;
        const auto synchronise = [&] {
            namedBarrierSync(isApart ? 1 + seat_.panel / 4 : 1, isApart ? kWarpgroupThreads : 32 * blocking.warps());
        };
        // Column c is at the place first + c / 2 * far + c % 2 * near.
        int first = seat_.panel * kPanel + ownRow(), near = 8, far = 16;
        if (isGated() && params_.upPanel > 0) {
            first = seat_.panel / 2 * 2 * kPanel + seat_.panel % 2 * 8 + ownRow(), near = 16, far = 32;
        } else if (isGated()) {
            first = seat_.panel * kPanel + ownRow() % 2 * 8 + ownRow() / 2, near = 4;
        }
        float *const own = pieces + (seat_.turn * kPieceRows + ownColumn()) * pitch + first;
#pragma unroll 1
        for (int top = 0; top < tile_.count; top += kPieceRows) {
#pragma unroll
            for (int piece = 0; piece < kRows; piece += kPieceRows) {
                if (piece != top) continue;
#pragma unroll
                for (int i = 0; i < kPieceRows; ++i) {
                    const int r = i / 8, c = i / 2 % 4, odd = i % 2;
                    own[(8 * r + odd) * pitch + c / 2 * far + c % 2 * near] = valueAt(piece / 8 + r, c, odd);
                }
            }
            synchronise();
            const bool pairs = kIsGeneral && params_.tiling.output.activation.isGated(); // Not the partials of split-K.
            if (seat_.turn == 0 && pairs) finishPiece<2>(pieces + seat_.panel * kPanel, pitch, top);
            if (seat_.turn == 0 && !pairs) finishPiece<1>(pieces + seat_.panel * kPanel, pitch, top);
            if (kRows > kPieceRows) listed_ = listedAt(top + kPieceRows);
            synchronise();
        }
    }

    // A warp finishes 32 places. A lane has a quad of each projection, in several rows.
    template <int kProjections> INFINI_INLINE void finishPiece(const float *places, int pitch, int top) const {
        constexpr int kLanesPerRow = 8 / kProjections, kRowsAtOnce = 32 / kLanesPerRow;
        constexpr int kOwnRows = kPieceRows / kRowsAtOnce;
        const int first = threadIdx.x % 32 / kLanesPerRow, quad = threadIdx.x % kLanesPerRow;
        places += first * pitch + (kProjections == 2 ? quad / 2 * 16 + quad % 2 * 4 : 4 * quad);
        float values[kProjections][4 * kOwnRows];
        const auto addTurn = [&](int turn, bool isFirst) {
#pragma unroll
            for (int i = 0; i < kProjections * kOwnRows; ++i) {
                const int projection = i / kOwnRows, r = i % kOwnRows;
                const Pack<float> sums =
                    loadAligned(places + (turn * kPieceRows + r * kRowsAtOnce) * pitch + 8 * projection);
#pragma unroll
                for (int j = 0; j < 4; ++j)
                    values[projection][4 * r + j] = isFirst ? sums[j] : values[projection][4 * r + j] + sums[j];
            }
        };
        addTurn(0, true);
#pragma unroll 2
        for (int turn = 1; turn < params_.blocking.turns; ++turn) addTurn(turn, false);

        int rows[kOwnRows];
#pragma unroll
        for (int r = 0; r < kOwnRows; ++r) {
            const int own = first + r * kRowsAtOnce;
            const int row = isScattered() ? __shfl_sync(~0U, listed_, own) : tile_.first + top + own;
            rows[r] = top + own < tile_.count ? row : -1;
        }
        const gemm::Output &out = params_.tiling.output;
        if constexpr (kProjections == 2) gemm::activate(out.activation, values[0], values[1]);
        const int n = (tile_.place + seat_.panel * kPanel) / kProjections + 4 * quad;
        constexpr gemm::Element kUsual = kSame<T, F16> ? gemm::Element::kF16 : gemm::Element::kBF16;
        if (!kIsGeneral &&
            __builtin_expect(out.hasQuads && out.type == kUsual, 1)) { // With no jump to code that is cold.
#pragma unroll
            for (int r = 0; r < kOwnRows; ++r) {
                const float *const quad = values[0] + 4 * r;
                if (rows[r] >= 0 && n < out.columns)
                    *reinterpret_cast<uint2 *>(static_cast<T *>(out.y) + (rows[r] * out.pitch + n)) = {
                        narrowPair<T>(quad[0], quad[1]), narrowPair<T>(quad[2], quad[3])};
            }
            return;
        }
        gemm::storeQuads(out, tile_.split * out.splitStride, rows, n, values[0]);
    }

    INFINI_INLINE bool isGated() const { return kIsGeneral && params_.tiling.columns.isGated; }
    INFINI_INLINE bool isScattered() const { return kIsGeneral && scatters(params_.tiling.rows.mode); }
    // A lane for each row of a piece.
    INFINI_INLINE int listedAt(int top) const {
        return isScattered()
                   ? params_.tiling.rows.order[tile_.first + min(top + int(threadIdx.x % 32), tile_.count - 1)]
                   : 0;
    }

    const Params &params_;
    const Tile &tile_;
    Seat seat_;
    int listed_;
    typename Source::ColumnScale scales_[4];
    U32 biases_[4];
};

} // namespace infini::mixed
