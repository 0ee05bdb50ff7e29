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

// The text of the accumulators of each width, and the operands that go with it.
#define INFINI_ACC_TEXT_8 "%0, %1, %2, %3"
#define INFINI_ACC_TEXT_16 INFINI_ACC_TEXT_8 ", %4, %5, %6, %7"
#define INFINI_ACC_TEXT_32 INFINI_ACC_TEXT_16 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define INFINI_ACC_TEXT_48 INFINI_ACC_TEXT_32 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define INFINI_ACC_TEXT_64 INFINI_ACC_TEXT_48 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define INFINI_ACC_TEXT_80 INFINI_ACC_TEXT_64 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define INFINI_ACC_TEXT_96 INFINI_ACC_TEXT_80 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define INFINI_ACC_TEXT_112 INFINI_ACC_TEXT_96 ", %48, %49, %50, %51, %52, %53, %54, %55"
#define INFINI_ACC_TEXT_128 INFINI_ACC_TEXT_112 ", %56, %57, %58, %59, %60, %61, %62, %63"
#define INFINI_ACC_TEXT_144 INFINI_ACC_TEXT_128 ", %64, %65, %66, %67, %68, %69, %70, %71"
#define INFINI_ACC_TEXT_160 INFINI_ACC_TEXT_144 ", %72, %73, %74, %75, %76, %77, %78, %79"
#define INFINI_ACC_TEXT_176 INFINI_ACC_TEXT_160 ", %80, %81, %82, %83, %84, %85, %86, %87"
#define INFINI_ACC_TEXT_192 INFINI_ACC_TEXT_176 ", %88, %89, %90, %91, %92, %93, %94, %95"
#define INFINI_ACC_TEXT_208 INFINI_ACC_TEXT_192 ", %96, %97, %98, %99, %100, %101, %102, %103"
#define INFINI_ACC_TEXT_224 INFINI_ACC_TEXT_208 ", %104, %105, %106, %107, %108, %109, %110, %111"
#define INFINI_ACC_TEXT_240 INFINI_ACC_TEXT_224 ", %112, %113, %114, %115, %116, %117, %118, %119"
#define INFINI_ACC_TEXT_256 INFINI_ACC_TEXT_240 ", %120, %121, %122, %123, %124, %125, %126, %127"
#define INFINI_ACC_8(kind, i) kind(acc[i][0]), kind(acc[i][1]), kind(acc[i][2]), kind(acc[i][3])
#define INFINI_ACC_16(kind, i) INFINI_ACC_8(kind, i), INFINI_ACC_8(kind, i + 1)
#define INFINI_ACC_32(kind, i) INFINI_ACC_16(kind, i), INFINI_ACC_16(kind, i + 2)
#define INFINI_ACC_48(kind, i) INFINI_ACC_32(kind, i), INFINI_ACC_16(kind, i + 4)
#define INFINI_ACC_64(kind, i) INFINI_ACC_48(kind, i), INFINI_ACC_16(kind, i + 6)
#define INFINI_ACC_80(kind, i) INFINI_ACC_64(kind, i), INFINI_ACC_16(kind, i + 8)
#define INFINI_ACC_96(kind, i) INFINI_ACC_80(kind, i), INFINI_ACC_16(kind, i + 10)
#define INFINI_ACC_112(kind, i) INFINI_ACC_96(kind, i), INFINI_ACC_16(kind, i + 12)
#define INFINI_ACC_128(kind, i) INFINI_ACC_112(kind, i), INFINI_ACC_16(kind, i + 14)
#define INFINI_ACC_144(kind, i) INFINI_ACC_128(kind, i), INFINI_ACC_16(kind, i + 16)
#define INFINI_ACC_160(kind, i) INFINI_ACC_144(kind, i), INFINI_ACC_16(kind, i + 18)
#define INFINI_ACC_176(kind, i) INFINI_ACC_160(kind, i), INFINI_ACC_16(kind, i + 20)
#define INFINI_ACC_192(kind, i) INFINI_ACC_176(kind, i), INFINI_ACC_16(kind, i + 22)
#define INFINI_ACC_208(kind, i) INFINI_ACC_192(kind, i), INFINI_ACC_16(kind, i + 24)
#define INFINI_ACC_224(kind, i) INFINI_ACC_208(kind, i), INFINI_ACC_16(kind, i + 26)
#define INFINI_ACC_240(kind, i) INFINI_ACC_224(kind, i), INFINI_ACC_16(kind, i + 28)
#define INFINI_ACC_256(kind, i) INFINI_ACC_240(kind, i), INFINI_ACC_16(kind, i + 30)
// Each width, and the numbers of the seven operands after its accumulators.
// clang-format off
#define INFINI_WGMMA_WIDTHS(X) \
    X(8, "%4", "%5", "%6", "%7", "%8", "%9", "%10") \
    X(16, "%8", "%9", "%10", "%11", "%12", "%13", "%14") \
    X(32, "%16", "%17", "%18", "%19", "%20", "%21", "%22") \
    X(48, "%24", "%25", "%26", "%27", "%28", "%29", "%30") \
    X(64, "%32", "%33", "%34", "%35", "%36", "%37", "%38") \
    X(80, "%40", "%41", "%42", "%43", "%44", "%45", "%46") \
    X(96, "%48", "%49", "%50", "%51", "%52", "%53", "%54") \
    X(112, "%56", "%57", "%58", "%59", "%60", "%61", "%62") \
    X(128, "%64", "%65", "%66", "%67", "%68", "%69", "%70") \
    X(144, "%72", "%73", "%74", "%75", "%76", "%77", "%78") \
    X(160, "%80", "%81", "%82", "%83", "%84", "%85", "%86") \
    X(176, "%88", "%89", "%90", "%91", "%92", "%93", "%94") \
    X(192, "%96", "%97", "%98", "%99", "%100", "%101", "%102") \
    X(208, "%104", "%105", "%106", "%107", "%108", "%109", "%110") \
    X(224, "%112", "%113", "%114", "%115", "%116", "%117", "%118") \
    X(240, "%120", "%121", "%122", "%123", "%124", "%125", "%126") \
    X(256, "%128", "%129", "%130", "%131", "%132", "%133", "%134")
// clang-format on
#define INFINI_WGMMA_OF(n, types, kind, accumulates, operands, ...)                                                    \
    asm volatile("{ .reg .pred accumulates; setp.ne.b32 accumulates, " accumulates                                     \
                 ", 0; wgmma.mma_async.sync.aligned.m64n" #n types " {" INFINI_ACC_TEXT_##n "}, " operands "; }"       \
                 : INFINI_ACC_##n(kind, 0)                                                                             \
                 : __VA_ARGS__)
#define INFINI_WGMMA(n, accumulates, operands, transposes, ...)                                                        \
    if constexpr (kColumns != n) {                                                                                     \
    } else if constexpr (kSame<T, F16>) {                                                                              \
        INFINI_WGMMA_OF(n, "k16.f32.f16.f16", "+f", accumulates, operands ", accumulates, 1, 1, " transposes,          \
                        __VA_ARGS__);                                                                                  \
    } else if constexpr (kSame<T, BF16>) {                                                                             \
        INFINI_WGMMA_OF(n, "k16.f32.bf16.bf16", "+f", accumulates, operands ", accumulates, 1, 1, " transposes,        \
                        __VA_ARGS__);                                                                                  \
    } else if constexpr (kSame<T, F8>) {                                                                               \
        INFINI_WGMMA_OF(n, "k32.f32.e4m3.e4m3", "+f", accumulates, operands ", accumulates, 1, 1", __VA_ARGS__);       \
    } else {                                                                                                           \
        INFINI_WGMMA_OF(n, "k32.s32.s8.s8", "+r", accumulates, operands ", accumulates", __VA_ARGS__);                 \
    }
#define INFINI_WGMMA_SHARED(n, i0, i1, i2, i3, i4, i5, i6)                                                             \
    INFINI_WGMMA(n, i2, i0 ", " i1, i3 ", " i4, "l"(a), "l"(b), "r"(int(accumulates)), "n"(int(kA)), "n"(int(kB)))
#define INFINI_WGMMA_REGISTERS(n, i0, i1, i2, i3, i4, i5, i6)                                                          \
    INFINI_WGMMA(n, i5, "{" i0 ", " i1 ", " i2 ", " i3 "}, " i4, i6, "r"(a.parts[0]), "r"(a.parts[1]),                 \
                 "r"(a.parts[2]), "r"(a.parts[3]), "l"(b), "r"(int(accumulates)), "n"(int(kB)))
#define INFINI_IS_WIDTH(n, ...) || kColumns == n

// Which index of an operand runs along the rows of its tile in shared memory. One of 8 bits must be K-major.
enum class Major { kK, kMN };

// acc = a @ b^T, or with `accumulates` +=. a has 64 rows and b has kColumns, of 32 bytes each. T is F16, BF16, F8 or
// I8.
template <class T, int kColumns, Major kB = Major::kK, Major kA = Major::kK, class Acc>
INFINI_INLINE void wgmma(Acc (*acc)[4], U64 a, U64 b, bool accumulates = true) {
    static_assert(false INFINI_WGMMA_WIDTHS(INFINI_IS_WIDTH));
    INFINI_WGMMA_WIDTHS(INFINI_WGMMA_SHARED)
}

// The same with `a` in registers.
template <class T, int kColumns, Major kB = Major::kK, class Acc>
INFINI_INLINE void wgmma(Acc (*acc)[4], const Fragment &a, U64 b, bool accumulates = true) {
    static_assert(false INFINI_WGMMA_WIDTHS(INFINI_IS_WIDTH));
    INFINI_WGMMA_WIDTHS(INFINI_WGMMA_REGISTERS)
}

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
