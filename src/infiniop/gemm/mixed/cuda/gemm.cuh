// The mixed-input GEMM: 16-bit rows by quantised weights, which are decoded in registers. Blocks are persistent. Their
// first warpgroup produces, and every other warp consumes.
//
// A Source knows one layout of weights in global memory, and arranges it as it likes in its part of a stage:
//     kEncoding
//     kExtraArrivals                       on a full barrier, beyond one by each producer thread
//     prefetch(params, work)               by all producers, before the previous kernel has ended
//     load(params, work, chunk, chunks, shared, barrier)        by all producers
//     Reader(params, work, seat)           with open(shared, chunk), codesAt(pair of steps) and termsAt(span)
//     panelOfLane(panel)                   whose columns a lane of that warp has
//     columnScaleAt(params, n), biasPlaceOf(n)
#pragma once

#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/mixed/cuda/epilogue.cuh"

namespace infini::mixed {

// Rows come by cp.async, which skips those that a tile lacks: what lies in their place reaches only their own sums.
// Sixteen threads copy a chunk of a row. With fewer than 8 rows, the threads that are left take other turns.
template <class T, int kRows> class RowLoader {
public:
    INFINI_INLINE RowLoader(const Params &params, const Work &work) {
        const int shift = kRows > 8 ? 3 : 32 - __clz(work.rows - 1);
        const int pack = threadIdx.x % 16, line = threadIdx.x / 16 & (1 << shift) - 1;
        rows_ = work.rows - line;
        firstTurn_ = threadIdx.x / 16 >> shift;
        turnsAtOnce_ = 8 >> shift;
        place_ = (pack / 8 * kRows + line) * kSwizzleBytes + (pack % 8 ^ line) * kPackBytes;
        row_ = static_cast<const T *>(params.x) + (work.firstRow + line) * params.xPitch;
    }

    INFINI_INLINE void load(const Params &params, int chunk, int chunks, char *stage) const {
#pragma unroll 1
        for (int turn = firstTurn_; turn < chunks && rows_ > 0; turn += turnsAtOnce_) {
            const int k = (chunk + turn) * kChunk + threadIdx.x % 16 * kPackSize<T>;
            const T *row = row_ + (k < params.width ? k : 0);
#pragma unroll
            for (int i = 0; i < kRows; i += 8, row += 8 * params.xPitch) {
                if (i < rows_)
                    startCopyToShared(stage + turn * kRows * kRowBytes + place_ + i * kSwizzleBytes, row,
                                      k < params.width);
            }
        }
    }

private:
    int rows_, firstTurn_, turnsAtOnce_, place_;
    const T *row_;
};

template <class T, int kRows, class Source> INFINI_INLINE void produce(const Params &params, Cursor cursor) {
    const Tiling &tiling = params.tiling;
    Work work = workAt<kRows>(params, blockIdx.x);
    Source::prefetch(params, work);
    awaitPreviousKernel();
#pragma unroll 1
    for (unsigned index = blockIdx.x;; work = workAt<kRows>(params, index)) {
        const RowLoader<T, kRows> rows(params, work);
#pragma unroll 1
        for (int done = 0; done < work.chunks; done += tiling.turns) {
            char *const stage = cursor.awaitEmpty();
            const int chunk = work.firstChunk + done, chunks = min(tiling.turns, work.chunks - done);
            Source::load(params, work, chunk, chunks, stage + tiling.turns * kRows * kRowBytes, cursor.full());
            rows.load(params, chunk, chunks, stage);
            cursor.full().arriveAfterCopies();
            cursor.advance();
        }
        if ((index += gridDim.x) >= tiling.tiles()) break;
    }
    awaitCopiesToShared();
}

template <class T, int kRows, class Source, class Mainloop>
INFINI_INLINE void consume(const Params &params, Cursor cursor, float *pieces) {
    const Tiling &tiling = params.tiling;
    const int warp = uniform((threadIdx.x - kProducerThreads) / 32);
    const Seat seat{warp % tiling.across, warp / tiling.across};
    Work work = workAt<kRows>(params, blockIdx.x);
    awaitPreviousKernel();
#pragma unroll 1
    for (unsigned index = blockIdx.x;; work = workAt<kRows>(params, index)) {
        const Epilogue<T, kRows, Source> epilogue(params, work, seat);
        typename Source::Reader reader(params, work, seat);
        const bool skipsLastStage = seat.turn > (work.chunks - 1) % tiling.turns;
        Accumulators<kRows> acc = {};
        Mainloop::run(acc, reader, cursor, tiling, work, seat);
        if (skipsLastStage) {
            cursor.awaitFull();
            __syncwarp();
            cursor.release(cursor.advance());
        }
        epilogue.write(acc, pieces, params, work, seat);
        if ((index += gridDim.x) >= tiling.tiles()) break;
    }
}

// A tile has kRows rows, and a block at most kWarps consumers.
template <class Source, class T, int kRows, bool kWgmma, int kWarps>
__global__ __launch_bounds__(kProducerThreads + 32 * kWarps, 1) void gemm(const __grid_constant__ Params params) {
    constexpr bool kMovesRegisters = kWgmma && kRows > 64;
    extern __shared__ char mixedMemory[];
    const Tiling &tiling = params.tiling;
    // Through a shuffle, or the compiler would work the address out again in every loop.
    const U32 first = uniform((sharedAddressOf(mixedMemory) + sizeof(Barriers) - 1 | kSwizzlePeriod - 1) + 1);
    char *const stages = static_cast<char *>(__cvta_shared_to_generic(first));
    Barriers &barriers = reinterpret_cast<Barriers *>(stages)[-1];
    if (threadIdx.x < tiling.stages) {
        barriers.full[threadIdx.x].reset(kProducerThreads + Source::kExtraArrivals);
        barriers.empty[threadIdx.x].reset(tiling.warps());
        if constexpr (Source::kExtraArrivals > 0) fenceAsyncProxy();
    }
    __syncthreads();

    const Cursor cursor(tiling, barriers, stages);
    auto *const pieces = reinterpret_cast<float *>(stages + tiling.stages * tiling.stageBytes);
    if (threadIdx.x < kProducerThreads) {
        if constexpr (kMovesRegisters) releaseRegisters<72>();
        produce<T, kRows, Source>(params, cursor);
    } else if constexpr (kWgmma) {
        if constexpr (kMovesRegisters) claimRegisters<216>();
        consume<T, kRows, Source, WgmmaMainloop<T, kRows, Source>>(params, cursor, pieces);
    } else {
        consume<T, kRows, Source, MmaMainloop<T, kRows, Source>>(params, cursor, pieces);
    }
}

} // namespace infini::mixed
