// wgmma, for sm_90a alone. Each of the four warps of a warpgroup has 16 of the 64 rows, in the layout of mma.cuh.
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

    // wgmma's shared memory descriptors of the parts of the matrix.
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

// wgmmas are asynchronous. A group starts with a fence and is committed; the wait leaves the last kPending in flight.
INFINI_INLINE void wgmmaFence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INFINI_INLINE void wgmmaCommit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kPending> INFINI_INLINE void wgmmaWait() {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of these registers across wgmmaFence() or wgmmaWait().
template <int kCount> INFINI_INLINE void fenceOperands(Accumulator (&acc)[kCount]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+f"(acc[i / 4][i % 4])::"memory");
}
template <int kCount> INFINI_INLINE void fenceOperands(int (&acc)[kCount][4]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+r"(acc[i / 4][i % 4])::"memory");
}
template <int kCount> INFINI_INLINE void fenceOperands(Fragment (&fragments)[kCount]) {
#pragma unroll
    for (int i = 0; i < 4 * kCount; ++i) asm volatile("" : "+r"(fragments[i / 4].parts[i % 4])::"memory");
}

#define INFINI_ACC_OPERANDS_8(kind, i) kind(acc[i][0]), kind(acc[i][1]), kind(acc[i][2]), kind(acc[i][3])
#define INFINI_ACC_OPERANDS_32(kind, i)                                                                                \
    INFINI_ACC_OPERANDS_8(kind, i), INFINI_ACC_OPERANDS_8(kind, i + 1), INFINI_ACC_OPERANDS_8(kind, i + 2),            \
        INFINI_ACC_OPERANDS_8(kind, i + 3)
#define INFINI_ACC_OPERANDS_64(kind, i) INFINI_ACC_OPERANDS_32(kind, i), INFINI_ACC_OPERANDS_32(kind, i + 4)
#define INFINI_ACC_OPERANDS_128(kind, i) INFINI_ACC_OPERANDS_64(kind, i), INFINI_ACC_OPERANDS_64(kind, i + 8)
#define INFINI_ACC_OPERANDS_256(kind, i) INFINI_ACC_OPERANDS_128(kind, i), INFINI_ACC_OPERANDS_128(kind, i + 16)
#define INFINI_ACC_REGISTERS_64                                                                                        \
    "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "                                           \
    "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define INFINI_ACC_REGISTERS_128                                                                                       \
    INFINI_ACC_REGISTERS_64 ", "                                                                                       \
                            "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "         \
                            "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define INFINI_ACC_REGISTERS_256                                                                                       \
    INFINI_ACC_REGISTERS_128                                                                                           \
    ", "                                                                                                               \
    "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, "                                 \
    "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, "                                 \
    "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, "                     \
    "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define INFINI_WGMMA_OF(type, columns, accumulates, operands, ...)                                                     \
    asm volatile("{ .reg .pred accumulates; setp.ne.b32 accumulates, " accumulates                                     \
                 ", 0; wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." type "." type                            \
                 " {" INFINI_ACC_REGISTERS_##columns "}, " operands "; }"                                              \
                 : INFINI_ACC_OPERANDS_##columns("+f", 0)                                                              \
                 : __VA_ARGS__)
#define INFINI_WGMMA(...)                                                                                              \
    if constexpr (kSame<T, F16>) {                                                                                     \
        INFINI_WGMMA_OF("f16", __VA_ARGS__);                                                                           \
    } else {                                                                                                           \
        INFINI_WGMMA_OF("bf16", __VA_ARGS__);                                                                          \
    }

// acc = a @ b^T, or with `accumulates` +=. a is 64 x 16 and b is kColumns x 16, both in shared memory.
template <class T, int kColumns>
INFINI_INLINE void wgmmaSharedShared(Accumulator *acc, U64 a, U64 b, bool accumulates) {
    static_assert(kColumns == 64 || kColumns == 128);
    if constexpr (kColumns == 64) {
        INFINI_WGMMA(64, "%34", "%32, %33, accumulates, 1, 1, 0, 0", "l"(a), "l"(b), "r"(int(accumulates)))
    } else {
        INFINI_WGMMA(128, "%66", "%64, %65, accumulates, 1, 1, 0, 0", "l"(a), "l"(b), "r"(int(accumulates)))
    }
}

// acc += a @ b. a is 64 x 16 in registers, and b is 16 x kColumns in shared memory.
template <class T, int kColumns> INFINI_INLINE void wgmmaRegisterShared(Accumulator *acc, const Fragment &a, U64 b) {
    static_assert(kColumns == 64 || kColumns == 128);
    const U32 *parts = a.parts;
    if constexpr (kColumns == 64) {
        INFINI_WGMMA(64, "1", "{%32, %33, %34, %35}, %36, accumulates, 1, 1, 1", "r"(parts[0]), "r"(parts[1]),
                     "r"(parts[2]), "r"(parts[3]), "l"(b))
    } else {
        INFINI_WGMMA(128, "1", "{%64, %65, %66, %67}, %68, accumulates, 1, 1, 1", "r"(parts[0]), "r"(parts[1]),
                     "r"(parts[2]), "r"(parts[3]), "l"(b))
    }
}

// acc += a @ b^T for 256 columns and 32 bytes of each row, with both in shared memory. T may be I8.
template <class T, class Acc> INFINI_INLINE void wgmma256(Acc (&acc)[32][4], U64 a, U64 b) {
    if constexpr (kSame<T, I8>) {
        asm volatile(
            "{ .reg .pred accumulates; setp.ne.b32 accumulates, 1, 0; wgmma.mma_async.sync.aligned.m64n256k32.s32.s8.s8 {" INFINI_ACC_REGISTERS_256
            "}, %128, %129, accumulates; }"
            : INFINI_ACC_OPERANDS_256("+r", 0)
            : "l"(a), "l"(b));
    } else {
        INFINI_WGMMA(256, "1", "%128, %129, accumulates, 1, 1, 0, 0", "l"(a), "l"(b))
    }
}

#undef INFINI_ACC_OPERANDS_256
#undef INFINI_ACC_REGISTERS_256
#undef INFINI_ACC_OPERANDS_8
#undef INFINI_ACC_OPERANDS_32
#undef INFINI_ACC_OPERANDS_64
#undef INFINI_ACC_OPERANDS_128
#undef INFINI_ACC_REGISTERS_64
#undef INFINI_ACC_REGISTERS_128
#undef INFINI_WGMMA_OF
#undef INFINI_WGMMA

// setmaxnreg: hands registers from one warpgroup of a block to the others.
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
