// GEMV for a few rows, by plain weights or by those that the mixed-input GEMM has no source for.
//
// A reader gives a warp 16 columns. add(acc, k, x) takes a step from k on; x() loads the lane's four packs of each tile
// of 8 rows, each a quad's distance from the last.
#pragma once

#include "infiniop/gemm/packed/cuda/output.cuh"

namespace infini::packed {

extern __shared__ __align__(16) float gemvMemory[];

template <class X, int kRowTiles> struct RowPacks { Pack<X> of[4][kRowTiles]; };

template <class Column> struct TwoColumns {
    const Format &format;
    Column columns[2];

    INFINI_INLINE TwoColumns(const Params &params, int expert, int first) : format(params.spec.format) {
#pragma unroll
        for (int i = 0; i < 2; ++i)
            columns[i] = ColumnPlace(params.spec, first + 8 * i + ownRow()).in<Column>(params, expert);
    }
};

template <class Column, class X> struct PackReader : TwoColumns<Column> {
    using TwoColumns<Column>::TwoColumns;

    template <bool kAligned, class Acc, int kRowTiles, class LoadRows>
    INFINI_INLINE void add(Acc (&acc)[1][kRowTiles][4], int k, LoadRows loadRows) const {
        Pack<X> packs[4][2];
#pragma unroll
        for (int i = 0; i < 8; ++i) {
            packs[i % 4][i / 4] = this->columns[i / 4].template packAt<kAligned>(
                this->format, k + (i % 4 * 4 + threadIdx.x % 4) * kPackSize<X>);
        }
        const RowPacks<X, kRowTiles> x = loadRows();
#pragma unroll
        for (int i = 0; i < 4 * kRowTiles; ++i)
            multiplyAddPacks(acc[0][i % kRowTiles], packs[i / kRowTiles][0], packs[i / kRowTiles][1],
                             x.of[i / kRowTiles][i % kRowTiles]);
    }
};

// The same for columns that take so much code to decode that it should stand only once.
template <class Column, class X> struct SlowReader : TwoColumns<Column> {
    using TwoColumns<Column>::TwoColumns;

    template <bool kAligned, int kRowTiles, class LoadRows>
    INFINI_INLINE void add(float (&acc)[1][kRowTiles][4], int k, LoadRows loadRows) const {
        RowPacks<X, kRowTiles> x = loadRows();
#pragma unroll 1
        for (int i = 0; i < 4; ++i) {
            const int at = k + (i * 4 + threadIdx.x % 4) * kPackSize<X>;
            const Pack<X> upper = this->columns[0].template packAt<kAligned>(this->format, at);
            const Pack<X> lower = this->columns[1].template packAt<kAligned>(this->format, at);
#pragma unroll
            for (int r = 0; r < kRowTiles; ++r) {
                multiplyAddPacks(acc[0][r], upper, lower, x.of[0][r]);
#pragma unroll
                for (int j = 0; j < 3; ++j) x.of[j][r] = x.of[j + 1][r];
            }
        }
    }
};

// A block has 8 * kRowTiles rows, and 16 columns.
template <class Reader, class X, class T, class Out, int kRowTiles, bool kMayBeAligned>
__global__ __launch_bounds__(32 * kMostWarps) void gemv(const __grid_constant__ Params params) {
    using Acc = typename AccumulatorOf<X>::Type;
    constexpr int kRows = 8 * kRowTiles, kColumns = 16;
    auto *exchange = reinterpret_cast<Acc(*)[kRows][kColumns + kPadding]>(gemvMemory);
    const GemmSpec &g = params.spec;
    const int warp = threadIdx.x / 32, warps = blockDim.x / 32;
    const Division block = divide(blockIdx.x, params.blocksPerTile);
    const int first = int(block.remainder) * kColumns;
    awaitPreviousKernel();

    const RowTile tile = g.partOfTile(params.args, block.quotient, kRows);
    if (tile.expert < 0) return;
    const Reader reader(params, tile.expert, first);
    const X *rows[kRowTiles];
    int lengths[kRowTiles];
#pragma unroll
    for (int r = 0; r < kRowTiles; ++r) {
        const I64 row = g.rowAt(params.args, tile, 8 * r + ownRow());
        rows[r] = static_cast<const X *>(params.args.x) + g.inputOf(max(row, I64(0)));
        lengths[r] = row < 0 ? 0 : g.format.sizeK;
    }

    Acc acc[1][kRowTiles][4] = {};
    const auto walk = [&](auto aligned) {
        constexpr int kStep = kPacksPerStep * kPackSize<X>;
#pragma unroll 1
        for (int k = warp * kStep; k < g.format.sizeK; k += warps * kStep) {
            reader.template add<aligned.kSet>(acc, k, [&] {
                RowPacks<X, kRowTiles> x;
#pragma unroll
                for (int i = 0; i < 4 * kRowTiles; ++i) {
                    x.of[i % 4][i / 4] = loadPack<decltype(aligned)::kSet>(
                        rows[i / 4], k + (i % 4 * 4 + threadIdx.x % 4) * kPackSize<X>, lengths[i / 4]);
                }
                __syncwarp(); // Keeps the compiler from putting off loads.
                return x;
            });
        }
    };
    if (kMayBeAligned && isAlignedFor(params, tile.expert)) {
        walk(Flag<kMayBeAligned>());
    } else {
        walk(Flag<false>());
    }

    gemm::forEachAccumulator(acc, [&](int row, int column, Acc value) { exchange[warp][row][column] = value; });
    __syncthreads();
    const int outputs = kColumns / g.projections();
#pragma unroll 1
    for (int i = threadIdx.x; i < kRows * kColumns; i += blockDim.x) {
        if (i % kColumns >= outputs) continue;
        writeOutput<T, Out>(params, tile.expert, g.rowAt(params.args, tile, i / kColumns),
                            first / g.projections() + i % kColumns, [&](int index, int /*projection*/) {
                                return gemm::sumSplits(exchange, warps, i / kColumns, index - first);
                            });
    }
}

} // namespace infini::packed
