// The mixed-input GEMM: 16-bit rows by quantised weights, which are decoded in registers. Blocks are persistent. Their
// first warpgroup produces, and every other warp consumes.
//
// A Source knows one layout of weights in global memory, and arranges it as it likes in its part of a stage:
//     kEncoding
//     kIsRepacked                  if so, F4 codes are spread, and E8M0 scales are at most 1 and never NaN. Otherwise
//                                  a Reader of those tells whether the lane's chunk hasLargeScales().
//     kExtraArrivals               on a full barrier, beyond one by each producer thread
//     Loader(params, tile)         for each producer thread, with prefetch() and load(chunk, chunks, shared, barrier)
//     Reader(params, tile, seat)   with open(shared, chunk), codesAt(pair of steps) and termsAt(span)
//     columnScaleAt(params, matrix, n), biasPlaceOf(n)
#pragma once

#include "infiniop/gemm/mixed/cuda/epilogue.cuh"
#include "infiniop/gemm/mixed/cuda/mma_mainloop.cuh"
#include "infiniop/gemm/mixed/cuda/wgmma_mainloop.cuh"

namespace infini::mixed {

// Rows come by cp.async, which can gather them, and skips those that a tile lacks: what lies in their place reaches
// only their own sums. Sixteen threads copy a chunk of a row. With fewer than 8 rows, the others take other turns.
template <class T, int kRows, bool kIsGeneral> class RowLoader {
public:
    INFINI_INLINE RowLoader(const Params &params, const Tile &tile) : params_(params) {
        const gemm::RowGroups &rows = params.tiling.rows;
        const int shift = kRows > 8 ? 3 : 32 - __clz(tile.count - 1);
        const int pack = threadIdx.x % 16, line = threadIdx.x / 16 & (1 << shift) - 1;
        count_ = tile.count - line;
        firstTurn_ = threadIdx.x / 16 >> shift;
        turnsAtOnce_ = 8 >> shift;
        place_ = (pack / 8 * kRows + line) * kSwizzleBytes + (pack % 8 ^ line) * kPackBytes;
#pragma unroll
        for (int i = 0; i < kRows / 8; ++i) lines_[i] = tile.first + line + 8 * i;
        const bool isListed = kIsGeneral && !params.readsPositions;
#pragma unroll
        for (int i = 0; i < kRows / 8; ++i) {
            if (isListed && gathers(rows.mode) && 8 * i < count_) lines_[i] = rows.order[lines_[i]];
        }
#pragma unroll
        for (int i = 0; i < kRows / 8 && isListed && rows.fanOut > 1; ++i) lines_[i] /= rows.fanOut;
    }

    INFINI_INLINE void load(int chunk, int chunks, char *stage) const {
#pragma unroll 1
        for (int turn = firstTurn_; turn < chunks && count_ > 0; turn += turnsAtOnce_) {
            const int k = (chunk + turn) * kChunk + threadIdx.x % 16 * kPackSize<T>;
            const bool isPresent = k < params_.width;
            const auto *const x =
                reinterpret_cast<const char *>(static_cast<const T *>(params_.x) + (isPresent ? k : 0));
#pragma unroll
            for (int i = 0; i < kRows / 8; ++i) {
                if (8 * i < count_)
                    startCopyToShared(stage + turn * kRows * kRowBytes + place_ + i * kSwizzlePeriod,
                                      x + U64(lines_[i]) * params_.xPitchBytes, isPresent);
            }
        }
    }

private:
    const Params &params_;
    int count_, firstTurn_, turnsAtOnce_, place_;
    unsigned lines_[kRows / 8]; // Of x
};

// A tile has kRows rows.
template <class Source, class T, Method kMethod, int kRows, Scope kScope> struct Block {
    static constexpr bool kIsGeneral = kScope == Scope::kGeneral;
    static constexpr int kBatch = kRows <= 48 ? 4 : 2; // As the registers allow.

    static INFINI_INLINE void produce(const Params &params, Cursor cursor) {
        const int turns = params.blocking.turns;
        const auto prefetch = [&](const Tile &tile) { typename Source::Loader(params, tile).prefetch(); };
        forEachTile<kScope>(params.tiling, prefetch, [&](const Tile &tile) {
            const RowLoader<T, kRows, kIsGeneral> rows(params, tile);
            const typename Source::Loader weights(params, tile);
#pragma unroll 1
            for (int done = 0; done < tile.steps; done += turns) {
                char *const stage = cursor.awaitEmpty();
                const int chunk = tile.firstStep + done, chunks = min(turns, tile.steps - done);
                weights.load(chunk, chunks, stage + turns * kRows * kRowBytes, cursor.full());
                rows.load(chunk, chunks, stage);
                cursor.full().arriveAfterCopies();
                cursor.advance();
            }
        });
        if (kIsGeneral && threadIdx.x < 32) gemm::checkSegments(params.tiling);
        awaitCopiesToShared();
    }

    static INFINI_INLINE void consume(const Params &params, Cursor cursor, float *pieces) {
        const Blocking &blocking = params.blocking;
        const int warp = uniform((threadIdx.x - kProducerThreads) / 32);
        const Seat seat{warp % blocking.across, warp / blocking.across};
        forEachTile<kScope>(
            params.tiling, [](const Tile &) {},
            [&](const Tile &tile) {
                Epilogue<T, kRows, Source, kIsGeneral> epilogue(params, tile, seat);
                typename Source::Reader reader(params, tile, seat);
                const bool skipsLastStage = seat.turn > (tile.steps - 1) % blocking.turns;
                Accumulators<kRows> acc = {};
                if constexpr (kMethod == Method::kWgmma) {
                    WgmmaMainloop<T, kRows, Source, kBatch>::run(acc, reader, cursor, blocking, tile, seat);
                } else {
                    MmaMainloop<T, kRows, Source, kMethod == Method::kLoneRow>::run(acc, reader, cursor, blocking, tile,
                                                                                    seat);
                }
                if (skipsLastStage) {
                    cursor.awaitFull();
                    __syncwarp();
                    cursor.release(cursor.advance());
                }
                epilogue.template write<kMethod == Method::kWgmma>(acc, pieces);
            });
    }
};

template <class Source, class T, Method kMethod, int kRows, Scope kScope>
__global__ __launch_bounds__(kProducerThreads + 32 * mostWarpsOf(kRows),
                             1) void multiply(const __grid_constant__ Params params) {
    using Roles = Block<Source, T, kMethod, kRows, kScope>;
    constexpr bool kMovesRegisters = kMethod == Method::kWgmma && kRows > 64;
    extern __shared__ char mixedMemory[];
    const Blocking &blocking = params.blocking;
    // Through a shuffle, or the compiler would work the address out again in every loop.
    const U32 first = uniform((sharedAddressOf(mixedMemory) + kControlBytes - 1 | kSwizzlePeriod - 1) + 1);
    char *const stages = static_cast<char *>(__cvta_shared_to_generic(first));
    const Cursor cursor(blocking, stages);
    if (threadIdx.x < blocking.stages) {
        cursor.control().full[threadIdx.x].reset(kProducerThreads + Source::kExtraArrivals);
        cursor.control().empty[threadIdx.x].reset(blocking.warps());
        if (threadIdx.x == 0) cursor.control().zeros = {};
        if constexpr (Source::kExtraArrivals > 0) fenceAsyncProxy();
    }
    __syncthreads();

    if (threadIdx.x < kProducerThreads) {
        if constexpr (kMovesRegisters) releaseRegisters<72>();
        Roles::produce(params, cursor);
    } else {
        if constexpr (kMovesRegisters) claimRegisters<216>();
        Roles::consume(params, cursor, reinterpret_cast<float *>(stages + blocking.stages * blocking.stageBytes));
    }
}

} // namespace infini::mixed
