// Products of a few rows with 4-bit Marlin weights, on sm_90. Instructions are what bounds these, so bulk copies
// bring codes and rows into a ring of stages in shared memory, and the warps do little else than decode.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/packed/cuda/finish.cuh"
#include "infiniop/gemm/packed/cuda/marlin.cuh"

namespace infini::packed {

extern __shared__ char stripsMemory[];

// A place in the ring, and how often it has been passed.
struct RingCursor {
    int stage = 0, round = 0;

    INFINI_INLINE void advance(int stages) {
        if (++stage < stages) return;
        stage = 0;
        ++round;
    }
};

// Sums the shares of the warps that took turns along k, in all blocks of the cluster. A lane has two columns of
// a row.
template <class T, int kRows>
INFINI_INLINE void finishStrips(const Params &params, const StripRing &ring,
                                float (*shares)[kRows][kStripWidth + kPadding], I64 top, int n, int firstRow,
                                float factor) {
    const Geometry &g = params.geometry;
    if (n >= g.format.columns) return;
    const ColumnTerms terms[] = {ColumnTerms::of<T>(params, 0, {g, n}), ColumnTerms::of<T>(params, 0, {g, n + 1})};
    const int rows = int(min(g.rows - top, I64(kRows)));
#pragma unroll 1
    for (int row = firstRow; row < rows; row += ring.turns * ring.splits) {
        float2 total{};
#pragma unroll 1
        for (int split = 0; split < ring.splits; ++split) {
            const auto *ofBlock = ring.splits > 1 ? inClusterBlock(shares, split) : shares;
#pragma unroll 4
            for (int turn = 0; turn < ring.turns; ++turn) {
                const float2 share =
                    *reinterpret_cast<const float2 *>(ofBlock[turn * ring.across][row] + n % kStripWidth);
                total = {total.x + share.x, total.y + share.y};
            }
        }
        *reinterpret_cast<U32 *>(static_cast<T *>(params.args.y) + (top + row) * g.yPitch + n) =
            narrowPair<T>(terms[0].applyTo(total.x, factor), terms[1].applyTo(total.y, factor));
    }
}

// A block has 8 * kRowTiles rows. Rows of y are whole aligned packs.
template <class T, int kGroups, int kRowTiles>
__global__ __launch_bounds__(32 * kStripWarps) void multiplyStrips(const __grid_constant__ StripMaps maps,
                                                                   const __grid_constant__ Params params,
                                                                   const __grid_constant__ StripRing ring) {
    using Strip = MarlinStrip<T, kGroups>;
    constexpr int kRows = 8 * kRowTiles, kTileBytes = kRows * kSwizzleBytes;
    constexpr int kTileDepth = kSwizzleBytes / sizeof(T);
    __shared__ Mbarrier filled[kStripStages], emptied[kStripStages];
    char *const stages = stripsMemory + -sharedAddressOf(stripsMemory) % kSwizzlePeriod;
    const Format &format = params.geometry.format;
    const bool hasZeros = params.args.matrix.zeros != nullptr;

    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int across = warp & (ring.across - 1), turn = warp >> __popc(ring.across - 1);
    const int split = blockIdx.x & (ring.splits - 1);
    const Division block = divide(blockIdx.x >> __popc(ring.splits - 1), params.blocksPerTile);
    const int firstTile = int(block.remainder) * ring.across, top = int(block.quotient) * kRows;
    const int stageDepth = ring.turns * kStripDepth;
    const int begin = split * stageDepth, step = ring.splits * stageDepth;

    const auto request = [&](RingCursor place, int k) {
        if (k >= format.depth) return;
        char *const stage = stages + place.stage * ring.stageBytes;
        Mbarrier &done = filled[place.stage];
        const int group = Strip::groupAt(format, k, 0);
        emptied[place.stage].await(place.round);
        done.arriveAndExpect(ring.bytesBesideZeros + (hasZeros ? ring.bytesOfZeros : 0));
        tmaLoad(stage, maps.codes, 0, k / 16, firstTile, 0, done);
        tmaLoad(stage + ring.xOffset, maps.x, 0, top, k / kTileDepth, 0, done);
        tmaLoad(stage + ring.scalesOffset, maps.scales, 0, group, firstTile, 0, done);
        if (hasZeros) tmaLoad(stage + ring.zerosOffset, maps.zeros, 0, group, firstTile, 0, done);
    };

    if (threadIdx.x == 0) {
        prefetchTensorMap(maps.codes);
        prefetchTensorMap(maps.x);
        prefetchTensorMap(maps.scales);
        for (int stage = 0; stage < ring.stages; ++stage) {
            filled[stage].reset(1);
            emptied[stage].reset(blockDim.x / 32);
        }
        fenceAsyncProxy();
    }
    awaitPreviousKernel();
#pragma unroll 1
    for (int stage = 0; stage < ring.stages && threadIdx.x == 0; ++stage) request({stage, -1}, begin + stage * step);
    __syncthreads();

    const int own = across * ring.turns + turn;
    const int codesAt = own * kStripDepth * kStripWidth / 2 + lane * kPackBytes;
    const int rowsAt =
        ring.xOffset + turn * 2 * kTileBytes + lane % 8 * kSwizzleBytes + (lane / 8 ^ lane % 8) * kPackBytes;
    Accumulator sums[4][kRowTiles] = {};
    RingCursor reading, previous;
    int untilDuty = warp + 1;
#pragma unroll 1
    for (int first = begin; first < format.depth; first += step, previous = reading, reading.advance(ring.stages)) {
        const char *const stage = stages + reading.stage * ring.stageBytes;
        const int k = first + turn * kStripDepth;
        filled[reading.stage].await(reading.round);
        if (k < format.depth) {
            Strip strip;
#pragma unroll
            for (int u = 0; u < kStripDepth / 16; ++u)
                strip.codes[u] = loadAligned(reinterpret_cast<const U32 *>(stage + codesAt) + u * 2 * kStripWidth);
#pragma unroll
            for (int i = 0; i < kGroups; ++i) {
                const int group = format.groupDepth == kStripDepth / kGroups
                                      ? own * kGroups + i
                                      : across * ring.turns * kGroups + Strip::groupAt(format, k, i) -
                                            Strip::groupAt(format, first, 0);
                strip.readGroup(i, format, reinterpret_cast<const T *>(stage + ring.scalesOffset) + group * kStripWidth,
                                hasZeros ? reinterpret_cast<const U32 *>(stage + ring.zerosOffset) + group * 8
                                         : nullptr);
            }
            strip.addTo(sums, [&](int r, int j) {
                return loadFragment<false>(stage + (rowsAt ^ j % 2 * 64) + j / 2 * kTileBytes + r * kSwizzlePeriod);
            });
        }
        __syncwarp();
        if (lane == 0) emptied[reading.stage].arrive();
        // The warps take turns to refill the stage before this one, which the others have most likely left.
        if (untilDuty-- == 0) {
            untilDuty = blockDim.x / 32 - 1;
            if (lane == 0) request(previous, first + (ring.stages - 1) * step);
            __syncwarp();
        }
    }

    __syncthreads();
    auto *shares = reinterpret_cast<float(*)[kRows][kStripWidth + kPadding]>(stages);
#pragma unroll
    for (int i = 0; i < 16 * kRowTiles; ++i) {
        const int part = i / 4 / kRowTiles, r = i / 4 % kRowTiles, s = i % 4;
        shares[warp][8 * r + ownColumn() + s % 2][16 * part + s / 2 * 8 + ownRow()] = sums[part][r][s];
    }
    const auto synchronise = [&] {
        if (ring.splits == 1) return __syncthreads();
        clusterArrive();
        clusterWait();
    };
    synchronise();
    finishStrips<T, kRows>(params, ring, shares + across, top, (firstTile + across) * kStripWidth + 2 * lane,
                           turn * ring.splits + split, Strip::kShrinkage);
    if (ring.splits > 1) synchronise(); // A block's memory ends with it.
}

} // namespace infini::packed
