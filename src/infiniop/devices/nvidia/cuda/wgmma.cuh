// Tensor cores for a warpgroup of four warps, each with 16 of the 64 rows in the layout of mma.cuh. For sm_90a alone.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/tensor_map.h"

namespace infini {

inline constexpr int kWarpgroupThreads = 128;

// Tells the compiler that all lanes have this value, which lets it keep descriptors in uniform registers.
INFINI_INLINE int uniform(int value) { return __shfl_sync(~0U, value, 0); }

// A matrix of 16-bit elements in shared memory, as swizzled tiles of kRows rows that follow each other from left to
// right.
template <int kRows> struct SwizzledMatrix {
    static constexpr int kTileColumns = kSwizzleBytes / 2;
    static constexpr int kTileBytes = kRows * kSwizzleBytes;

    static constexpr int offsetOf(int row, int column) {
        return column / kTileColumns * kTileBytes + row * kSwizzleBytes + column % kTileColumns * 2;
    }
    INFINI_INLINE char *packAt(int row, int column) const {
        return data + (offsetOf(row, column) ^ row % 8 * kPackBytes);
    }

    // How a product names the parts of the matrix.
    struct Descriptors {
        U32 ofStart;

        // The row is a multiple of 8.
        INFINI_INLINE U64 at(int row, int column) const {
            constexpr U64 kFixed = U64(1) << 62 | U64(kSwizzlePeriod / 16) << 32;
            return kFixed | U32(ofStart + offsetOf(row, column) / 16);
        }
    };
    INFINI_INLINE Descriptors descriptors() const {
        return {U32(uniform(sharedAddressOf(data) % (1 << 18) / 16 | kTileBytes / 16 << 16))};
    }

    char *data;
};

// Products run in the background. A group of them is begun and ended, and the wait leaves the last kPending running.
INFINI_INLINE void wgmmaFence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INFINI_INLINE void wgmmaCommit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kPending> INFINI_INLINE void wgmmaWait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of these registers across the products' begin or wait.
template <int kCount> INFINI_INLINE void fenceOperands(Accumulator (&sums)[kCount]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
}
template <int kCount> INFINI_INLINE void fenceOperands(int (&sums)[kCount][4]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+r"(sums[i / 4][i % 4])::"memory");
}
template <int kCount> INFINI_INLINE void fenceOperands(Fragment (&fragments)[kCount]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+r"(fragments[i / 4].parts[i % 4])::"memory");
}

#define INFINI_SUMS_8(kind, i) kind(sums[i][0]), kind(sums[i][1]), kind(sums[i][2]), kind(sums[i][3])
#define INFINI_SUMS_32(kind, i)                                                                                        \
    INFINI_SUMS_8(kind, i), INFINI_SUMS_8(kind, i + 1), INFINI_SUMS_8(kind, i + 2), INFINI_SUMS_8(kind, i + 3)
#define INFINI_SUMS_64(kind, i) INFINI_SUMS_32(kind, i), INFINI_SUMS_32(kind, i + 4)
#define INFINI_SUMS_128(kind, i) INFINI_SUMS_64(kind, i), INFINI_SUMS_64(kind, i + 8)
#define INFINI_SUMS_256(kind, i) INFINI_SUMS_128(kind, i), INFINI_SUMS_128(kind, i + 16)
#define INFINI_PLACES_64                                                                                               \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                                           \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define INFINI_PLACES_128                                                                                              \
    INFINI_PLACES_64 ", "                                                                                              \
                     "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "                \
                     "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define INFINI_PLACES_256                                                                                              \
    INFINI_PLACES_128 ", "                                                                                             \
                      "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "               \
                      "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "               \
                      "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "   \
                      "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define INFINI_WGMMA_OF(type, columns, adds, operands, ...)                                                            \
    asm volatile("{ .reg .pred adds; setp.ne.b32 adds, " adds ", 0; wgmma.mma_async.sync.aligned.m64n" #columns        \
                 "k16.f32." type "." type " {" INFINI_PLACES_##columns "}, " operands "; }"                            \
                 : INFINI_SUMS_##columns("+f", 0)                                                                      \
                 : __VA_ARGS__)
#define INFINI_WGMMA(...)                                                                                              \
    if constexpr (kSame<T, F16>) {                                                                                     \
        INFINI_WGMMA_OF("f16", __VA_ARGS__);                                                                           \
    } else {                                                                                                           \
        INFINI_WGMMA_OF("bf16", __VA_ARGS__);                                                                          \
    }

// sums = a @ b^T, or with `adds` +=. a is 64 x 16 and b is kColumns x 16, both in shared memory.
template <class T, int kColumns> INFINI_INLINE void wgmmaSharedShared(Accumulator *sums, U64 a, U64 b, bool adds) {
    static_assert(kColumns == 64 || kColumns == 128);
    if constexpr (kColumns == 64) {
        INFINI_WGMMA(64, "%34", "%32, %33, adds, 1, 1, 0, 0", "l"(a), "l"(b), "r"(int(adds)))
    } else {
        INFINI_WGMMA(128, "%66", "%64, %65, adds, 1, 1, 0, 0", "l"(a), "l"(b), "r"(int(adds)))
    }
}

// sums += a @ b. a is 64 x 16 in registers, and b is 16 x kColumns in shared memory.
template <class T, int kColumns> INFINI_INLINE void wgmmaRegisterShared(Accumulator *sums, const Fragment &a, U64 b) {
    static_assert(kColumns == 64 || kColumns == 128);
    const U32 *parts = a.parts;
    if constexpr (kColumns == 64) {
        INFINI_WGMMA(64, "1", "{%32, %33, %34, %35}, %36, adds, 1, 1, 1", "r"(parts[0]), "r"(parts[1]), "r"(parts[2]),
                     "r"(parts[3]), "l"(b))
    } else {
        INFINI_WGMMA(128, "1", "{%64, %65, %66, %67}, %68, adds, 1, 1, 1", "r"(parts[0]), "r"(parts[1]), "r"(parts[2]),
                     "r"(parts[3]), "l"(b))
    }
}

// sums += a @ b^T for 256 columns and 32 bytes of each row, with both in shared memory. T may be I8.
template <class T, class Sum> INFINI_INLINE void wgmma256(Sum (&sums)[32][4], U64 a, U64 b) {
    if constexpr (kSame<T, I8>) {
        asm volatile(
            "{ .reg .pred adds; setp.ne.b32 adds, 1, 0; wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" INFINI_PLACES_256
            "}, %128, %129, adds; }"
            : INFINI_SUMS_256("+r", 0)
            : "l"(a), "l"(b));
    } else {
        INFINI_WGMMA(256, "1", "%128, %129, adds, 1, 1, 0, 0", "l"(a), "l"(b))
    }
}

#undef INFINI_SUMS_256
#undef INFINI_PLACES_256
#undef INFINI_SUMS_8
#undef INFINI_SUMS_32
#undef INFINI_SUMS_64
#undef INFINI_SUMS_128
#undef INFINI_PLACES_64
#undef INFINI_PLACES_128
#undef INFINI_WGMMA_OF
#undef INFINI_WGMMA

// Hands registers from one warpgroup of a block to the others.
template <int kKept> INFINI_INLINE void releaseRegisters() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kKept));
}
template <int kWanted> INFINI_INLINE void claimRegisters() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kWanted));
}

// The block's barriers 1 to 15, for that many threads. One that only arrives does not wait.
INFINI_INLINE void namedBarrierSync(int barrier, int threads) {
    asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}
INFINI_INLINE void namedBarrierArrive(int barrier, int threads) {
    asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

} // namespace infini
