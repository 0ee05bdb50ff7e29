// GEMM by plain weights that is bound by arithmetic. Both operands go through a pipeline in shared memory, as swizzled
// lines of K.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/gemm/packed/cuda/output.cuh"

namespace infini::packed {

INFINI_INLINE char *packInStage(char *stage, int line, int pack) {
    return stage + line * kSwizzleBytes + (pack ^ line % 8) * kPackBytes;
}

// Each warp has 16 rows, and all the columns. With kWgmma the wgmmas are only issued.
template <class X, bool kWgmma, class Acc> INFINI_INLINE void addStage(Acc (&acc)[kTileColumns / 8][4], char *stage) {
    if constexpr (kWgmma) {
        const auto lines = SwizzledMatrix<kTileRows + kTileColumns>{stage}.descriptors();
        const int firstRow = uniform(threadIdx.x / kWarpgroupThreads * 64);
        wgmmaFence();
#pragma unroll
        for (int k = 0; k < kSwizzleBytes / 2; k += 16)
            wgmma<X, 256>(acc, lines.at(firstRow, k), lines.at(kTileRows, k));
        wgmmaCommit();
    } else {
        const int lane = threadIdx.x % 32;
#pragma unroll 1
        for (int pack = 0; pack < kSwizzleBytes / kPackBytes; pack += 2) {
            const Fragment x =
                loadFragment<false>(packInStage(stage, threadIdx.x / 32 * 16 + lane % 16, pack + lane / 16));
            char *columns = packInStage(stage, kTileRows + lane / 16 * 8 + lane % 8, pack + lane / 8 % 2);
#pragma unroll
            for (int j = 0; j < kTileColumns / 8; j += 2) {
                const Fragment w = loadFragment<false>(columns + 8 * j * kSwizzleBytes);
                multiplyAdd<X>(acc[j], x, w.parts[0], w.parts[1]);
                multiplyAdd<X>(acc[j + 1], x, w.parts[2], w.parts[3]);
            }
        }
    }
}

// Writes 32 outputs of the quad's row. valueAt(j, i) is the lane's i-th of the j-th eight.
template <class Out, class ValueAt>
INFINI_INLINE void storeFromQuad(Out *row, int first, int width, bool aligned, ValueAt valueAt) {
    if constexpr (kIsHalf<Out>) {
        Pack<Out> pack = Pack<Out>::from([&](int i) { return valueAt(i / 2, i % 2); });
        transposeQuad(pack.words);
        const int at = first + threadIdx.x % 4 * 8;
        if (aligned) {
            if (at < width) storeAligned(pack, row + at);
        } else {
#pragma unroll
            for (int i = 0; i < 8; ++i) {
                if (at + i < width) row[at + i] = pack.get(i);
            }
        }
    } else {
#pragma unroll
        for (int j = 0; j < 4; ++j) {
            const int at = first + 8 * j + ownColumn();
            if (aligned && at < width) *reinterpret_cast<float2 *>(row + at) = {valueAt(j, 0), valueAt(j, 1)};
            if (!aligned && at < width) row[at] = valueAt(j, 0);
            if (!aligned && at + 1 < width) row[at + 1] = valueAt(j, 1);
        }
    }
}

template <class Column, class X, class T, class Out, Activation kActivation, bool kWgmma, int kStages>
__global__ __launch_bounds__(kTileThreads, 1) void tiledGemm(const __grid_constant__ Params params) {
    constexpr int kPacks = kSwizzleBytes / kPackBytes, kLinesAtOnce = kTileThreads / kPacks;
    constexpr int kOwnRows = kTileRows / kLinesAtOnce, kOwnColumns = kTileColumns / kLinesAtOnce;
    constexpr int kStep = kPacks * kPackSize<X>;
    constexpr int kAhead = kStages - (kWgmma ? 2 : 1); // A wgmma may still be reading the previous stage.
    extern __shared__ char gemmMemory[];
    __shared__ Epilogue epilogues[kTileColumns];
    char *const stages = gemmMemory + -sharedAddressOf(gemmMemory) % kSwizzlePeriod;
    const GemmSpec &g = params.spec;
    const Division block = divide(blockIdx.x, params.blocksPerTile);
    const int first = int(block.remainder) * kTileColumns;
    const int ownLine = threadIdx.x / kPacks, ownPack = threadIdx.x % kPacks;
    const int sizeK = g.format.sizeK, steps = (sizeK + kStep - 1) / kStep;
    awaitPreviousKernel();

    const RowTile tile = g.tileAt(params.args, block.quotient);
    if (tile.expert < 0) return;
    const bool aligned = isAlignedFor(params, tile.expert);
    // Padding repeats the first row of x, whose accumulators go nowhere.
    const auto rowAt = [&](int line) {
        return static_cast<const X *>(params.args.x) + g.inputOf(max(g.rowAt(params.args, tile, line), I64(0)));
    };
    const auto columnAt = [&](int line) { return ColumnPlace(g, first + line).in<Column>(params, tile.expert); };
    const X *rows[kOwnRows];
    Column columns[kOwnColumns];
#pragma unroll
    for (int i = 0; i < kOwnRows; ++i) rows[i] = rowAt(ownLine + i * kLinesAtOnce);
#pragma unroll
    for (int i = 0; i < kOwnColumns; ++i) columns[i] = columnAt(ownLine + i * kLinesAtOnce);

    const auto startLoading = [&](int step) {
        char *own = packInStage(stages + unsigned(step) % kStages * kStageBytes, ownLine, ownPack);
        const auto placeOf = [&](int i) { return reinterpret_cast<Pack<X> *>(own + i * kLinesAtOnce * kSwizzleBytes); };
        const int k = step * kStep + ownPack * kPackSize<X>;
        if (step < steps && aligned) {
            const int at = k < sizeK ? k : 0;
#pragma unroll
            for (int i = 0; i < kOwnRows; ++i) startCopyToShared(placeOf(i), rows[i] + at, k < sizeK);
#pragma unroll
            for (int i = 0; i < kOwnColumns; ++i)
                startCopyToShared(placeOf(kOwnRows + i), columns[i].data + at, k < sizeK);
        } else if (step < steps) {
#pragma unroll 1
            for (int i = 0; i < kOwnRows + kOwnColumns; ++i) {
                const int line = ownLine + i * kLinesAtOnce;
                *placeOf(i) = i < kOwnRows ? loadPack<false>(rowAt(line), k, sizeK)
                                           : columnAt(line - kTileRows).template packAt<false>(g.format, k);
            }
        }
        endCopyGroup();
    };

#pragma unroll 1
    for (int step = 0; step < kAhead; ++step) startLoading(step);
    static_assert(kTileThreads == kTileColumns);
    epilogues[threadIdx.x] = epilogueOf<T>(params, tile.expert, {g, first + int(threadIdx.x)});
    typename AccumulatorOf<X>::Type acc[kTileColumns / 8][4] = {};
    if constexpr (kWgmma) fenceOperands(acc);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
        awaitCopyGroups<kAhead - 1>();
        if constexpr (kWgmma) fenceAsyncProxy();
        __syncthreads();
        if constexpr (!kWgmma) startLoading(step + kAhead);
        addStage<X, kWgmma>(acc, stages + unsigned(step) % kStages * kStageBytes);
        if constexpr (kWgmma) {
            startLoading(step + kAhead);
            wgmmaWait<1>();
        }
    }
    if constexpr (kWgmma) {
        wgmmaWait<0>();
        fenceOperands(acc);
    }

    constexpr int kPerOutput = projectionsOf(kActivation);
#pragma unroll
    for (int r = 0; r < 2; ++r) {
        const I64 row = g.rowAt(params.args, tile, threadIdx.x / 32 * 16 + 8 * r + ownRow());
        const float rowScale = rowScaleOf(params, max(row, I64(0)));
        const auto valueOf = [&](int j, int i) {
            return epilogues[8 * j + ownColumn() + i].applyTo(acc[j][2 * r + i], rowScale);
        };
#pragma unroll
        for (int done = 0; done < kTileColumns / 8 / kPerOutput; done += 4) {
            storeFromQuad(static_cast<Out *>(params.args.y) + row * g.yPitch, first / kPerOutput + 8 * done,
                          row < 0 ? 0 : g.format.columns, params.aligned, [&](int j, int i) {
                              return activated(kActivation, valueOf((done + j) * kPerOutput, i),
                                               valueOf((done + j + 1) * kPerOutput - 1, i));
                          });
        }
    }
}

} // namespace infini::packed
