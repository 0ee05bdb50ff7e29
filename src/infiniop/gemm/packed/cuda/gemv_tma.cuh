// GEMV with 4-bit Marlin weights, on sm_90. Instructions are what bounds it, so TMA brings codes and rows through a
// pipeline of stages in shared memory, and the warps do little else than decode. All are consumers, and they take turns
// as the producer.
#pragma once

#include "infiniop/devices/nvidia/cuda/tma.cuh"
#include "infiniop/gemm/packed/cuda/marlin.cuh"
#include "infiniop/gemm/packed/cuda/output.cuh"

namespace infini::packed {

extern __shared__ char gemvTmaMemory[];

// A stage of the pipeline, and how often it has been passed.
struct PipelineState {
    int stage = 0, round = 0;

    INFINI_INLINE void advance(int stages) {
        if (++stage < stages) return;
        stage = 0;
        ++round;
    }
};

// Reduces the split-K partials of the warps, in all blocks of the cluster. A lane has two columns of a row.
template <class T, int kRows>
INFINI_INLINE void reduceAndWrite(const Params &params, const StripPipeline &pipeline,
                                  float (*partials)[kRows][kStripWidth + kPadding], I64 top, int n, int firstRow,
                                  float factor) {
    const GemmSpec &g = params.spec;
    if (n >= g.format.columns) return;
    const Epilogue epilogues[] = {epilogueOf<T>(params, 0, {g, n}), epilogueOf<T>(params, 0, {g, n + 1})};
    const int rows = int(min(g.rows - top, I64(kRows)));
#pragma unroll 1
    for (int row = firstRow; row < rows; row += pipeline.turns * pipeline.splits) {
        float2 total{};
#pragma unroll 1
        for (int split = 0; split < pipeline.splits; ++split) {
            const auto *ofBlock = pipeline.splits > 1 ? inClusterBlock(partials, split) : partials;
#pragma unroll 4
            for (int turn = 0; turn < pipeline.turns; ++turn) {
                const float2 partial =
                    *reinterpret_cast<const float2 *>(ofBlock[turn * pipeline.across][row] + n % kStripWidth);
                total = {total.x + partial.x, total.y + partial.y};
            }
        }
        *reinterpret_cast<U32 *>(static_cast<T *>(params.args.y) + (top + row) * g.yPitch + n) =
            narrowPair<T>(epilogues[0].applyTo(total.x, factor), epilogues[1].applyTo(total.y, factor));
    }
}

// A block has 8 * kRowTiles rows. Rows of y are whole aligned packs.
template <class T, int kGroups, int kRowTiles>
__global__ __launch_bounds__(32 * kStripWarps) void gemvTma(const __grid_constant__ StripMaps maps,
                                                            const __grid_constant__ Params params,
                                                            const __grid_constant__ StripPipeline pipeline) {
    using Strip = MarlinStrip<T, kGroups>;
    constexpr int kRows = 8 * kRowTiles, kTileBytes = kRows * kSwizzleBytes;
    constexpr int kTileK = kSwizzleBytes / sizeof(T);
    __shared__ Mbarrier full[kStripStages], empty[kStripStages];
    char *const stages = gemvTmaMemory + -sharedAddressOf(gemvTmaMemory) % kSwizzlePeriod;
    const Format &format = params.spec.format;
    const bool hasZeros = params.args.weights.zeros != nullptr;

    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int across = warp & (pipeline.across - 1), turn = warp >> __popc(pipeline.across - 1);
    const int split = blockIdx.x & (pipeline.splits - 1);
    const Division block = divide(blockIdx.x >> __popc(pipeline.splits - 1), params.blocksPerTile);
    const int firstTile = int(block.remainder) * pipeline.across, top = int(block.quotient) * kRows;
    const int stageK = pipeline.turns * kStripK;
    const int begin = split * stageK, step = pipeline.splits * stageK;

    const auto produce = [&](PipelineState place, int k) {
        if (k >= format.sizeK) return;
        char *const stage = stages + place.stage * pipeline.stageBytes;
        Mbarrier &done = full[place.stage];
        const int group = Strip::groupAt(format, k, 0);
        empty[place.stage].await(place.round);
        done.arriveAndExpect(pipeline.bytesBesideZeros + (hasZeros ? pipeline.bytesOfZeros : 0));
        tmaLoad(stage, maps.codes, 0, k / 16, firstTile, 0, done);
        tmaLoad(stage + pipeline.xOffset, maps.x, 0, top, k / kTileK, 0, done);
        tmaLoad(stage + pipeline.scalesOffset, maps.scales, 0, group, firstTile, 0, done);
        if (hasZeros) tmaLoad(stage + pipeline.zerosOffset, maps.zeros, 0, group, firstTile, 0, done);
    };

    if (threadIdx.x == 0) {
        prefetchTensorMap(maps.codes);
        prefetchTensorMap(maps.x);
        prefetchTensorMap(maps.scales);
        for (int stage = 0; stage < pipeline.stages; ++stage) {
            full[stage].reset(1);
            empty[stage].reset(blockDim.x / 32);
        }
        fenceAsyncProxy();
    }
    awaitPreviousKernel();
#pragma unroll 1
    for (int stage = 0; stage < pipeline.stages && threadIdx.x == 0; ++stage)
        produce({stage, -1}, begin + stage * step);
    __syncthreads();

    const int own = across * pipeline.turns + turn;
    const int codesAt = own * kStripK * kStripWidth / 2 + lane * kPackBytes;
    const int rowsAt =
        pipeline.xOffset + turn * 2 * kTileBytes + lane % 8 * kSwizzleBytes + (lane / 8 ^ lane % 8) * kPackBytes;
    Accumulator acc[4][kRowTiles] = {};
    PipelineState reading, previous;
    int untilDuty = warp + 1;
#pragma unroll 1
    for (int first = begin; first < format.sizeK; first += step, previous = reading, reading.advance(pipeline.stages)) {
        const char *const stage = stages + reading.stage * pipeline.stageBytes;
        const int k = first + turn * kStripK;
        full[reading.stage].await(reading.round);
        if (k < format.sizeK) {
            Strip strip;
#pragma unroll
            for (int u = 0; u < kStripK / 16; ++u)
                strip.codes[u] = loadAligned(reinterpret_cast<const U32 *>(stage + codesAt) + u * 2 * kStripWidth);
#pragma unroll
            for (int i = 0; i < kGroups; ++i) {
                const int group = format.groupSize == kStripK / kGroups
                                      ? own * kGroups + i
                                      : across * pipeline.turns * kGroups + Strip::groupAt(format, k, i) -
                                            Strip::groupAt(format, first, 0);
                strip.readGroup(
                    i, format, reinterpret_cast<const T *>(stage + pipeline.scalesOffset) + group * kStripWidth,
                    hasZeros ? reinterpret_cast<const U32 *>(stage + pipeline.zerosOffset) + group * 8 : nullptr);
            }
            strip.addTo(acc, [&](int r, int j) {
                return loadFragment<false>(stage + (rowsAt ^ j % 2 * 64) + j / 2 * kTileBytes + r * kSwizzlePeriod);
            });
        }
        __syncwarp();
        if (lane == 0) empty[reading.stage].arrive();
        // The warps take turns to refill the stage before this one, which the others have most likely left.
        if (untilDuty-- == 0) {
            untilDuty = blockDim.x / 32 - 1;
            if (lane == 0) produce(previous, first + (pipeline.stages - 1) * step);
            __syncwarp();
        }
    }

    __syncthreads();
    auto *partials = reinterpret_cast<float(*)[kRows][kStripWidth + kPadding]>(stages);
    gemm::forEachAccumulator(acc, [&](int row, int column, float value) { partials[warp][row][column] = value; });
    const auto synchronise = [&] {
        if (pipeline.splits == 1) return __syncthreads();
        clusterArrive();
        clusterWait();
    };
    synchronise();
    reduceAndWrite<T, kRows>(params, pipeline, partials + across, top, (firstTile + across) * kStripWidth + 2 * lane,
                             turn * pipeline.splits + split, Strip::kShrinkage);
    if (pipeline.splits > 1) synchronise(); // A block's memory ends with it.
}

} // namespace infini::packed
