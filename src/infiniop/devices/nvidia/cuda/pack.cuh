// Moves elements in 16-byte packs, also when rows start at addresses that are not multiples of 16.
#pragma once

#include "infiniop/devices/nvidia/cuda/divisor.h"
#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini {

template <class T> inline constexpr int kPackSize = kPackBytes / sizeof(T);

// Elements from the previous multiple of 16 bytes to `pointer`.
template <class T> INFINI_INLINE int misalignmentOf(const T *pointer) {
    return int(reinterpret_cast<U64>(pointer) % kPackBytes / sizeof(T));
}

// Held as words, so that small elements share registers. Indices must be known at compile time.
template <class T> struct alignas(kPackBytes) Pack {
    static constexpr int kSize = kPackSize<T>;
    U32 words[4];

    INFINI_INLINE T get(int i) const {
        U64 bits = words[i * sizeof(T) / 4] >> (i * sizeof(T) % 4 * 8);
        if constexpr (sizeof(T) == 8) bits |= U64(words[2 * i + 1]) << 32;
        T element;
        memcpy(&element, &bits, sizeof(T));
        return element;
    }

    // The element must be zero so far.
    INFINI_INLINE void put(int i, T element) {
        U64 bits = 0;
        memcpy(&bits, &element, sizeof(T));
        words[i * sizeof(T) / 4] |= U32(bits) << (i * sizeof(T) % 4 * 8);
        if constexpr (sizeof(T) == 8) words[2 * i + 1] = U32(bits >> 32);
    }

    INFINI_INLINE Wide<T> operator[](int i) const {
        if constexpr (kSame<T, BF16>) {
            return __uint_as_float(i % 2 == 0 ? words[i / 2] << 16 : words[i / 2] & 0xFFFF0000U);
        } else {
            return widen(get(i));
        }
    }

    // The pack of value(0), value(1) and so on, each rounded to T.
    template <class Value> static INFINI_INLINE Pack from(Value value) {
        Pack pack{};
        if constexpr (kIsHalf<T>) {
#pragma unroll
            for (int i = 0; i < 4; ++i) pack.words[i] = narrowPair<T>(value(2 * i), value(2 * i + 1));
        } else {
#pragma unroll
            for (int i = 0; i < kSize; ++i) pack.put(i, value(i));
        }
        return pack;
    }
};

template <class T> INFINI_INLINE Pack<T> loadAligned(const T *source) {
    const uint4 raw = *reinterpret_cast<const uint4 *>(source);
    return {{raw.x, raw.y, raw.z, raw.w}};
}

// From global memory that is read once, which should not push other data out of the L1 cache.
template <class T> INFINI_INLINE Pack<T> loadOnce(const T *source) {
    Pack<T> pack;
    asm volatile("ld.global.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(pack.words[0]), "=r"(pack.words[1]), "=r"(pack.words[2]), "=r"(pack.words[3])
                 : "l"(source));
    return pack;
}

// To global memory. Written in C++, this store is often split into four.
template <class T> INFINI_INLINE void storeAligned(Pack<T> pack, T *destination) {
    asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(destination), "r"(pack.words[0]), "r"(pack.words[1]),
                 "r"(pack.words[2]), "r"(pack.words[3])
                 : "memory");
}

// Reads the two aligned packs that a misaligned one straddles: up to 15 bytes on either side of it must be readable.
template <class T> INFINI_INLINE Pack<T> loadShifted(const T *source) {
    const int elements = misalignmentOf(source);
    const int bytes = elements * sizeof(T);

    const Pack<T> low = loadAligned(source - elements);
    const Pack<T> high = loadAligned(source - elements + (elements != 0 ? kPackSize<T> : 0));
    // Registers cannot be indexed at run time, so the shift is made of selections.
    U32 words[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) words[i] = i < 4 ? low.words[i] : high.words[i - 4];
#pragma unroll
    for (int i = 0; i < 6; ++i) words[i] = (bytes & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; ++i) words[i] = sizeof(T) < 8 && (bytes & 4) != 0 ? words[i + 1] : words[i];
    Pack<T> pack;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        pack.words[i] = sizeof(T) < 4 ? __funnelshift_r(words[i], words[i + 1], bytes * 8) : words[i];
    }
    return pack;
}

// A pack's worth of positions in a row, from `first` on. Those outside [0, width) read as zero and are not written.
template <class T> struct Slot {
    static constexpr int kSize = kPackSize<T>;
    I64 first;
    int begin, end; // The pack's elements that lie in the row.
    bool interior;  // A pack's distance from both ends.

    Slot() = default;
    INFINI_INLINE Slot(I64 first, I64 width)
        : first(first), begin(first < 0 ? int(-first) : 0), end(int(max(min(width - first, I64(kSize)), I64(0)))),
          interior(first >= kSize && first + 2 * kSize <= width) {}

    // The index-th slot of an output row. In a dense row the slots are aligned, so the first may start before the row.
    static INFINI_INLINE Slot ofOutput(I64 index, const T *row, I64 stride, I64 width) {
        return Slot(index * kSize - (stride == 1 ? misalignmentOf(row) : 0), width);
    }

    INFINI_INLINE bool isAlignedPack(const T *at, I64 stride) const {
        return stride == 1 && end - begin == kSize && misalignmentOf(at) == 0;
    }

    INFINI_INLINE Pack<T> load(const T *row, I64 stride) const {
        const T *at = row + first * stride;
        if (isAlignedPack(at, stride)) return loadAligned(at);
        if (stride == 1 && interior) return loadShifted(at);
        Pack<T> pack{};
#pragma unroll
        for (int i = 0; i < kSize; ++i, at += stride) pack.put(i, i >= begin && i < end ? *at : T{});
        return pack;
    }

    INFINI_INLINE void store(Pack<T> pack, T *row, I64 stride) const {
        T *at = row + first * stride;
        if (isAlignedPack(at, stride)) return storeAligned(pack, at);
#pragma unroll
        for (int i = 0; i < kSize; ++i, at += stride) {
            if (i >= begin && i < end) *at = pack.get(i);
        }
    }
};

// The same in dense rows that are whole aligned packs, for a slot that lies in its row. It takes far fewer
// instructions.
template <class T> struct AlignedSlot {
    I64 first;

    INFINI_INLINE AlignedSlot(I64 first, I64 /*width*/) : first(first) {}
    static INFINI_INLINE AlignedSlot ofOutput(I64 index, const T * /*row*/, I64 /*stride*/, I64 width) {
        return {index * kPackSize<T>, width};
    }

    INFINI_INLINE Pack<T> load(const T *row, I64 /*stride*/) const { return loadAligned(row + first); }
    INFINI_INLINE void store(Pack<T> pack, T *row, I64 /*stride*/) const { storeAligned(pack, row + first); }
};

INFINI_INLINE U32 sharedAddressOf(const void *shared) { return U32(__cvta_generic_to_shared(shared)); }

// Starts a copy of an aligned pack into shared memory, which takes no registers while in flight.
INFINI_INLINE void startCopyToShared(void *shared, const void *global) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(sharedAddressOf(shared)), "l"(global) : "memory");
}

// The same, or if the pack is not `present` a fill with zeros.
INFINI_INLINE void startCopyToShared(void *shared, const void *global, bool present) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(sharedAddressOf(shared)), "l"(global),
                 "r"(present ? kPackBytes : 0)
                 : "memory");
}

// The same for an aligned word, of which only the first `bytes` are read. The others become zero.
INFINI_INLINE void startWordCopyToShared(void *shared, const void *global, int bytes = 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(sharedAddressOf(shared)), "l"(global), "r"(bytes)
                 : "memory");
}

// Copies form groups, of which the wait leaves the last kPending in flight.
INFINI_INLINE void endCopyGroup() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending> INFINI_INLINE void awaitCopyGroups() {
    asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

INFINI_INLINE void prefetchLineToL2(const void *line) { asm volatile("prefetch.global.L2 [%0];" ::"l"(line)); }

// Asks for the whole packs among `count` elements. Does nothing before sm_90.
template <class T> INFINI_INLINE void prefetchToL2(const T *source, int count) {
#if __CUDA_ARCH__ >= 900
    const int head = -misalignmentOf(source) & (kPackSize<T> - 1);
    const int bytes = (count - head) * int(sizeof(T)) & -kPackBytes;
    if (bytes > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(source + head), "r"(bytes));
#endif
}

// Waits for the calling thread's copies.
INFINI_INLINE void awaitCopiesToShared() { asm volatile("cp.async.wait_all;" ::: "memory"); }

} // namespace infini
