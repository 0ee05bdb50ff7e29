// Loads heads into shared memory with cp.async.
#pragma once

#include "infiniop/attention/cuda/softmax.cuh"
#include "infiniop/devices/nvidia/cuda/f8.cuh"

namespace infini::attention {

// The offset of a row that reads as zeros.
inline constexpr I64 kAbsent = I64(U64(1) << 63);

template <class T, class Stored> INFINI_INLINE Pack<T> loadUnaligned(const Stored *head, int column, int width) {
    if constexpr (kSame<T, Stored>) {
        return Slot<T>(column, width).load(head, 1);
    } else {
        return Pack<T>::from([&](int i) { return column + i < width ? decodeF8(head[column + i]) : 0.0F; });
    }
}

// The threads that share a row of so many packs.
constexpr unsigned lanesFor(int packs) { return packs < 8 ? packs : 8; }

// Starts to copy kRows heads of `width` elements into shared memory, padded with zeros to kWidth. `thread` is one of
// kThreads. offsetOf(row) finds a head in `tensor`, and placeOf(row, column) a pack in shared memory. A tensor of U8
// holds F8, and needs expandRows() if it is aligned.
template <class T, int kThreads, int kRows, int kWidth, class Stored, class OffsetOf, class PlaceOf>
INFINI_INLINE void startLoadingRows(int thread, const Stored *tensor, int width, bool aligned, OffsetOf offsetOf,
                                    PlaceOf placeOf) {
    constexpr int kPacks = kWidth / kPackSize<T>;
    if (!aligned) {
#pragma unroll 1
        for (unsigned index = thread; index < kRows * kPacks; index += kThreads) {
            const int column = index % kPacks * kPackSize<T>;
            const I64 offset = offsetOf(index / kPacks);
            *reinterpret_cast<Pack<T> *>(placeOf(index / kPacks, column)) =
                offset != kAbsent ? loadUnaligned<T>(tensor + offset, column, width) : Pack<T>{};
        }
        return;
    }
    // The compiler moves no lookup above a copy, so a batch of rows is looked up first.
    constexpr unsigned kLanes = lanesFor(kPacks);
    constexpr int kRowsAtOnce = kThreads / kLanes;
    constexpr int kPasses = (kRows + kRowsAtOnce - 1) / kRowsAtOnce, kBatch = kPasses < 4 ? kPasses : 4;
    const int ownColumn = thread % kLanes * kPackSize<T>;
    if (kRowsAtOnce > kRows && thread / kLanes >= kRows) return;
#pragma unroll 1
    for (int first = 0; first < kRows; first += kBatch * kRowsAtOnce) {
        const auto rowAt = [&](int i) { return first + i * kRowsAtOnce + int(thread / kLanes); };
        I64 offsets[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) offsets[i] = offsetOf(rowAt(i));
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
            const bool present = offsets[i] != kAbsent;
            const Stored *source = tensor + ownColumn + (present ? offsets[i] : 0);
#pragma unroll
            for (int column = 0; column < kWidth; column += kLanes * kPackSize<T>) {
                void *place = placeOf(rowAt(i), ownColumn + column);
                if constexpr (kSame<T, Stored>) {
                    startCopyToShared(place, source + column, present && ownColumn + column < width);
                } else {
                    startShortCopyToShared<kPackSize<T>>(place, source + column, present && ownColumn + column < width);
                }
            }
        }
    }
}

// The F8 codes of a pack arrive in the place of that pack. Each thread widens those that it has copied itself, so this
// needs no barrier after its wait.
template <class T, int kThreads, int kRows, int kWidth, class PlaceOf>
INFINI_INLINE void expandRows(unsigned thread, PlaceOf placeOf) {
    constexpr unsigned kLanes = lanesFor(kWidth / kPackSize<T>);
#pragma unroll 2
    for (unsigned row = thread / kLanes; row < kRows; row += kThreads / kLanes) {
#pragma unroll
        for (int column = 0; column < kWidth; column += kLanes * kPackSize<T>) {
            T *place = placeOf(row, thread % kLanes * kPackSize<T> + column);
            const uint2 codes = *reinterpret_cast<const uint2 *>(place);
            const Pack<F16> halves = decodeEight(codes.x, codes.y);
            if constexpr (kSame<T, F16>) {
                storeAligned(halves, place);
            } else {
                storeAligned(Pack<T>::from([&](int i) { return halves[i]; }), place);
            }
        }
    }
}

INFINI_INLINE I64 offsetOfQuery(const Geometry &g, const RowTile &tile, int kvHead, int row) {
    return row < tile.rows ? g.offsetOfRow(g.q, tile.sequence, kvHead, tile.firstRow + row) : kAbsent;
}

} // namespace infini::attention
