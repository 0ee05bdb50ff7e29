// How a team reads a row of logits, and their order.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"
#include "infiniop/sort/radix/order-device.h"
#include "infiniop/sort/sample/cuda/team.cuh"

namespace infini::sample {

INFINI_INLINE float infinity() { return __uint_as_float(0x7F800000); }

// Unsigned keys have the order of their values.
template <class Real> INFINI_INLINE constexpr sort::Order orderOf() {
    return sort::Order::ofFloats(8 * sizeof(Real), sizeof(Real) == 8 ? 11 : 8, sort::Nan::kAsMinusInfinity);
}
INFINI_INLINE U32 keyOf(float x) { return orderOf<float>().keyOf(__float_as_uint(x)); }
INFINI_INLINE U64 keyOf(double x) { return orderOf<double>().keyOf(U64(__double_as_longlong(x))); }
INFINI_INLINE float valueOf(U32 key) { return __uint_as_float(orderOf<float>().elementOf(key)); }
INFINI_INLINE double valueOf(U64 key) { return __longlong_as_double(I64(orderOf<double>().elementOf(key))); }
template <class T> using KeyOf = decltype(keyOf(Wide<T>()));

// For an index that is known only at run time.
template <class T> INFINI_INLINE Wide<T> elementAt(const Pack<T> &pack, int i) {
    const int byte = i * sizeof(T);
    const U32 low = pack.words[0], next = pack.words[1], third = pack.words[2], high = pack.words[3];
    const U32 first = (byte & 8) != 0 ? third : low, second = (byte & 8) != 0 ? high : next;
    return Pack<T>{{((byte & 4) != 0 ? second : first) >> (byte & 2) * 8, second}}[0];
}

// The ring of Row, and then the lists of Candidates.
INFINI_INLINE unsigned char *dynamicShared() {
    extern __shared__ __align__(128) unsigned char ringAndLists[];
    return ringAndLists;
}

template <class T> struct Row {
    static constexpr int kSize = kPackSize<T>;

    const T *logits;
    int length;
    Team team;

    INFINI_INLINE explicit Row(const Batch &batch)
        : logits(static_cast<const T *>(batch.logits) + Team{batch.team}.row() * batch.layout.pitch),
          length(int(batch.layout.vocabulary)), team{batch.team} {}

    // The aligned packs span [begin, end). An element before or after them is the `loose` one of some thread.
    struct Share {
        int first, end, step, loose;
    };
    INFINI_INLINE Share share() const {
        const int begin = min(-misalignmentOf(logits) & (kSize - 1), length);
        const int end = begin + ((length - begin) & -kSize), thread = team.thread();
        return {begin + thread * kSize, end, team.threads() * kSize, thread < begin ? thread : end + thread - begin};
    }

    // The element and then NaNs, or only those.
    INFINI_INLINE Pack<T> packOfOne(int index) const {
        if (index >= length) return {{~0U, ~0U, ~0U, ~0U}};
        Pack<T> pack{{sizeof(T) == 2 ? 0xFFFF0000 : 0, sizeof(T) == 8 ? 0 : ~0U, ~0U, ~0U}};
        pack.put(0, logits[index]);
        return pack;
    }

    // Calls visit(pack, its first index) for this thread's share, which comes through its own ring of slots in shared
    // memory. So no loop is unrolled, whose code would take longer to fetch than one row takes to read. A share that
    // fits the ring stays there for all later passes.
    template <bool kIsFirstPass = false, class Visit> INFINI_INLINE void forEachPack(Visit visit) const {
        T *const ring = reinterpret_cast<T *>(dynamicShared()) + threadIdx.x * kSize;
        const Share own = share();
        int requested = kIsFirstPass || length > kRingSlots * own.step ? own.first : own.end, slot = 0;
        const auto request = [&] {
            if (requested < own.end) startCopyToShared(ring + slot * kThreads * kSize, logits + requested);
            endCopyGroup();
            requested += own.step;
            slot = slot == kRingSlots - 1 ? 0 : slot + 1;
        };
#pragma unroll
        for (int i = 1; i < kRingSlots; ++i) request();
        Pack<T> pack = packOfOne(own.loose);
#pragma unroll 1
        for (int at = own.loose, next = own.first;; at = next, next += own.step) {
            if (at < length) visit(pack, at);
            if (next >= own.end) break;
            request();
            awaitCopyGroups<kRingSlots - 1>();
            pack = loadAligned(ring + slot * kThreads * kSize);
        }
    }
};

INFINI_INLINE void deliver(const Batch &batch, int row, int token) {
    writeIndex(batch.result, row * batch.layout.resultStride, batch.layout.resultType, token);
}

} // namespace infini::sample
