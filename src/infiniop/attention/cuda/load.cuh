// Loads heads into shared memory with cp.async.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"

namespace infini::attention {

// The offset of a row that reads as zeros.
inline constexpr I64 kAbsent = I64(U64(1) << 63);

// As startCopyToShared(). The L2 cache gives the pack up first, and so keeps the tables, partial results and code.
INFINI_INLINE void startStreamingToShared(void *shared, const void *global, bool present) {
    U64 policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    // Given a policy and an address that ends in a uniform term, ptxas 13.0 emits an illegal instruction. tid.y is 0.
    asm volatile("{ .reg .b32 to; mov.u32 to, %%tid.y; xor.b32 to, to, %0; "
                 "cp.async.cg.shared.global.L2::cache_hint [to], [%1], 16, %2, %3; }" ::"r"(sharedAddressOf(shared)),
                 "l"(global), "r"(present ? kPackBytes : 0), "l"(policy)
                 : "memory");
}

// Starts to copy kRows heads of `width` elements into shared memory, padded with zeros to kWidth. `thread` is one of
// kThreads. offsetOf(row) finds a head in `tensor`, and placeOf(row, column) a pack in shared memory.
template <int kThreads, int kRows, int kWidth, bool kIsReadOnce = false, class T, class OffsetOf, class PlaceOf>
INFINI_INLINE void startLoadingRows(int thread, const T *tensor, int width, bool aligned, OffsetOf offsetOf,
                                    PlaceOf placeOf) {
    constexpr int kPacks = kWidth / kPackSize<T>;
    if (!aligned) {
#pragma unroll 1
        for (unsigned index = thread; index < kRows * kPacks; index += kThreads) {
            const int column = index % kPacks * kPackSize<T>;
            const I64 offset = offsetOf(index / kPacks);
            Pack<T> pack{};
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i)
                pack.put(i, offset != kAbsent && column + i < width ? tensor[offset + column + i] : T{});
            *reinterpret_cast<Pack<T> *>(placeOf(index / kPacks, column)) = pack;
        }
        return;
    }
    // The compiler moves no lookup above a copy, so a batch of rows is looked up first.
    constexpr unsigned kLanes = kPacks % 8 == 0 ? 8 : (kPacks % 4 == 0 ? 4 : 2);
    constexpr int kRowsAtOnce = kThreads / kLanes;
    constexpr int kPasses = (kRows + kRowsAtOnce - 1) / kRowsAtOnce, kBatch = kPasses < 4 ? kPasses : 4;
    const int ownColumn = thread % kLanes * kPackSize<T>;
    if (kRowsAtOnce > kRows && thread / kLanes >= kRows) return;
#pragma unroll 2
    for (int first = 0; first < kRows; first += kBatch * kRowsAtOnce) {
        const auto rowAt = [&](int i) { return first + i * kRowsAtOnce + thread / kLanes; };
        I64 offsets[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) offsets[i] = offsetOf(rowAt(i));
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
            const bool present = int(offsets[i] >> 32) != int(kAbsent >> 32);
            const T *source = tensor + ownColumn + offsets[i]; // A fill with zeros reads nothing.
#pragma unroll
            for (int column = 0; column < kWidth; column += kLanes * kPackSize<T>) {
                void *place = placeOf(rowAt(i), ownColumn + column);
                if constexpr (kIsReadOnce) {
                    startStreamingToShared(place, source + column, present && ownColumn + column < width);
                } else {
                    startCopyToShared(place, source + column, present && ownColumn + column < width);
                }
            }
        }
    }
}

INFINI_INLINE I64 offsetOfQuery(const Geometry &g, const RowTile &tile, int kvHead, int row) {
    return row < tile.rows ? g.offsetOfRow(g.q, tile.sequence, kvHead, tile.firstRow + row) : kAbsent;
}

} // namespace infini::attention
