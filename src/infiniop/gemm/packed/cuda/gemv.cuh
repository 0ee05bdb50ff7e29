// GEMV for a few rows, which takes as long as reading the weights. Those are decoded in registers.
//
// A reader gives a warp kParts groups of 16 columns. add(acc, k, x) takes a step from k on; x() loads the lane's four
// packs of each tile of 8 rows, each a quad's distance from the last. The accumulators are kShrinkage times too small.
#pragma once

#include "infiniop/gemm/packed/cuda/marlin.cuh"
#include "infiniop/gemm/packed/cuda/output.cuh"

namespace infini::packed {

extern __shared__ __align__(16) float gemvMemory[];

template <class X, int kRowTiles> struct RowPacks { Pack<X> of[4][kRowTiles]; };

template <class Column> struct TwoColumns {
    static constexpr int kParts = 1, kShrinkage = 1;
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

// Multiplies the codes of each block of 32, and then scales the products in F32: F16 could not hold every weight.
template <class X> struct Mxfp4Reader : TwoColumns<Mxfp4Column<X>> {
    using TwoColumns<Mxfp4Column<X>>::TwoColumns;

    // In F16 these are 2^-14 of the values, which the small ones need as subnormals.
    static INFINI_INLINE Pack<X> decoded(U32 word) {
        Pack<X> pack;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const U32 pair = (word >> 8 * i & 0xFF) * 0x1001;
            const U32 bits = (pair & 0x00070007) << (kSame<X, F16> ? 9 : 6) | (pair & 0x00080008) << 12;
            pack.words[i] = kSame<X, F16> ? bits : pairProduct<X>(bits, 0x7E807E80);
        }
        return pack;
    }

    template <bool kAligned, int kRowTiles, class LoadRows>
    INFINI_INLINE void add(float (&acc)[1][kRowTiles][4], int k, LoadRows loadRows) const {
        const int sizeK = this->format.sizeK;
        Pack<U8> codes[2];
        U32 scales[2];
#pragma unroll
        for (int c = 0; c < 2; ++c) {
            const int at = k + threadIdx.x % 4 * 32;
            codes[c] = loadPack<kAligned>(this->columns[c].codes, at / 2, sizeK / 2);
            scales[c] = at < sizeK ? this->columns[c].scales[at / 32] : 0;
        }
        const RowPacks<X, kRowTiles> x = loadRows();
        transposeQuad(codes[0].words);
        transposeQuad(codes[1].words);
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const float scale[] = {scaleOfMxfp4(__shfl_sync(~0U, scales[0], i, 4)),
                                   scaleOfMxfp4(__shfl_sync(~0U, scales[1], i, 4))};
#pragma unroll
            for (int r = 0; r < kRowTiles; ++r) {
                Accumulator block = {};
                multiplyAddPacks(block, decoded(codes[0].words[i]), decoded(codes[1].words[i]), x.of[i][r]);
#pragma unroll
                for (int s = 0; s < 4; ++s)
                    acc[0][r][s] += scale[s / 2] * (block[s] * (kSame<X, F16> ? 0x1p14F : 1.0F));
            }
        }
    }
};

template <class X, int kGroups> struct MarlinReader {
    using Strip = MarlinStrip<X, kGroups>;
    static constexpr int kParts = Strip::kColumns / 16, kShrinkage = Strip::kShrinkage;
    const Params &params;
    int first;

    INFINI_INLINE MarlinReader(const Params &params, int /*expert*/, int first) : params(params), first(first) {}

    template <bool kAligned, int kRowTiles, class LoadRows>
    INFINI_INLINE void add(float (&acc)[kParts][kRowTiles][4], int k, LoadRows loadRows) const {
        const Strip strip(params.spec.format, params.args.weights, k, first);
        // The integer units are what bounds this, so shared memory transposes the rows. A warp's own part of the
        // exchange is free until its last step.
        const RowPacks<X, kRowTiles> x = loadRows();
        Pack<X> *staged =
            reinterpret_cast<Pack<X> *>(gemvMemory + threadIdx.x / 32 * 8 * kRowTiles * (Strip::kColumns + kPadding));
        const auto placeOf = [](unsigned row, unsigned pack) { return 4 * row + (pack ^ row / 2); };
#pragma unroll
        for (int i = 0; i < 4 * kRowTiles; ++i)
            staged[32 * i + placeOf(ownRow(), threadIdx.x % 4)] = x.of[i % 4][i / 4];
        __syncwarp();
        strip.addTo(acc, [&](int r, int j) {
            return loadFragment<false>(staged + 32 * (4 * r + j) + placeOf(threadIdx.x % 8, threadIdx.x % 32 / 8));
        });
        __syncwarp();
    }
};

// A block has 8 * kRowTiles rows, and its reader's columns.
template <class Reader, class X, class T, class Out, int kRowTiles, Alignment kAlignment>
__global__ __launch_bounds__(32 * kMostWarps) void gemv(const __grid_constant__ Params params) {
    using Acc = typename AccumulatorOf<X>::Type;
    constexpr bool kMayBeAligned = kAlignment != Alignment::kMisaligned,
                   kMayBeMisaligned = kAlignment != Alignment::kAligned;
    constexpr int kRows = 8 * kRowTiles, kColumns = 16 * Reader::kParts;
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

    Acc acc[Reader::kParts][kRowTiles][4] = {};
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
    if (kMayBeAligned && (!kMayBeMisaligned || isAlignedFor(params, tile.expert))) {
        walk(Flag<kMayBeAligned>());
    } else {
        walk(Flag<!kMayBeMisaligned>());
    }

    gemm::forEachAccumulator(acc, [&](int row, int column, Acc value) { exchange[warp][row][column] = value; });
    __syncthreads();
    const int outputs = kColumns / g.projections();
#pragma unroll 1
    for (int i = threadIdx.x; i < kRows * kColumns; i += blockDim.x) {
        if (i % kColumns >= outputs) continue;
        writeOutput<T, Out>(params, tile.expert, g.rowAt(params.args, tile, i / kColumns),
                            first / g.projections() + i % kColumns, [&](int index, int /*projection*/) {
                                return gemm::sumSplits(exchange, warps, i / kColumns, index - first) *
                                       Reader::kShrinkage;
                            });
    }
}

} // namespace infini::packed
