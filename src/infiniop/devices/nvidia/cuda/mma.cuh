// mma.sync and ldmatrix, a warp at a time. In every 8 x 8 part of a matrix, a lane holds two neighbours: those in row
// lane / 4, from column 2 * (lane % 4) on.
#pragma once

#include "infiniop/devices/nvidia/cuda/pack.cuh"

namespace infini {

// Of a 16 x 8 tile: two in the upper part, then two in the lower one.
using Accumulator = float[4];

// Four parts of 16-bit elements. As a 16 x 16 A operand: upper left, lower left, upper right, lower right.
struct Fragment {
    U32 parts[4];
};

// The lane's rows are this one and the eighth after it, and it has two of every eight columns from this one on.
INFINI_INLINE int ownRow() { return threadIdx.x % 32 / 4; }
INFINI_INLINE int ownColumn() { return threadIdx.x % 4 * 2; }

// Lane i of each quad receives the i-th words of the four: from pairs of four parts to a row of one, or back.
INFINI_INLINE void transposeQuad(U32 (&words)[4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
        const int distance = 1 + i / 2;
        U32 &low = words[i % 2 * (3 - distance)];
        U32 &high = words[i % 2 * (3 - distance) + distance];
        const bool isUpper = (threadIdx.x & distance) != 0;
        const U32 received = __shfl_xor_sync(~0U, isUpper ? low : high, distance);
        low = isUpper ? received : low;
        high = isUpper ? high : received;
    }
}

// ldmatrix: each lane names one row of 16 bytes in shared memory; lanes 8i to 8i + 7 name those of part i.
template <bool kTransposed> INFINI_INLINE Fragment loadFragment(const void *row) {
    Fragment f;
#define INFINI_LDMATRIX(form)                                                                                          \
    asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"                            \
                 : "=r"(f.parts[0]), "=r"(f.parts[1]), "=r"(f.parts[2]), "=r"(f.parts[3])                              \
                 : "r"(sharedAddressOf(row))                                                                           \
                 : "memory")
    if constexpr (kTransposed) {
        INFINI_LDMATRIX(".trans");
    } else {
        INFINI_LDMATRIX("");
    }
#undef INFINI_LDMATRIX
    return f;
}

// stmatrix, the reverse, from sm_90 on.
template <bool kTransposed> INFINI_INLINE void storeFragment(const Fragment &f, void *row) {
#define INFINI_STMATRIX(form)                                                                                          \
    asm volatile("stmatrix.sync.aligned.m8n8.x4" form ".shared.b16 [%4], {%0, %1, %2, %3};" ::"r"(f.parts[0]),         \
                 "r"(f.parts[1]), "r"(f.parts[2]), "r"(f.parts[3]), "r"(sharedAddressOf(row))                          \
                 : "memory")
    if constexpr (kTransposed) {
        INFINI_STMATRIX(".trans");
    } else {
        INFINI_STMATRIX("");
    }
#undef INFINI_STMATRIX
}

// Rounds 16 x 16 accumulators into an A operand.
template <class T> INFINI_INLINE Fragment fragmentOf(const Accumulator &left, const Accumulator &right) {
    return {{narrowPair<T>(left[0], left[1]), narrowPair<T>(left[2], left[3]), narrowPair<T>(right[0], right[1]),
             narrowPair<T>(right[2], right[3])}};
}

// acc += a @ b^T, where b is 8 x 16 and comes as its left and right part.
template <class T> INFINI_INLINE void multiplyAdd(Accumulator &acc, const Fragment &a, U32 left, U32 right) {
#define INFINI_MMA(type)                                                                                               \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type ".f32 "                                        \
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                     \
                 : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])                                              \
                 : "r"(a.parts[0]), "r"(a.parts[1]), "r"(a.parts[2]), "r"(a.parts[3]), "r"(left), "r"(right))
    if constexpr (kSame<T, F16>) {
        INFINI_MMA("f16");
    } else {
        INFINI_MMA("bf16");
    }
#undef INFINI_MMA
}

// The same for I8, of which each word holds four.
template <class T> INFINI_INLINE void multiplyAdd(int (&acc)[4], const Fragment &a, U32 left, U32 right) {
    asm volatile("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+r"(acc[0]), "+r"(acc[1]), "+r"(acc[2]), "+r"(acc[3])
                 : "r"(a.parts[0]), "r"(a.parts[1]), "r"(a.parts[2]), "r"(a.parts[3]), "r"(left), "r"(right));
}

// The same in TF32 with K = 8: only the first 11 significant bits count. Parts are 8 x 4, one element a lane.
INFINI_INLINE void multiplyAddTf32(Accumulator &acc, const float (&a)[4], const float (&b)[2]) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+f"(acc[0]), "+f"(acc[1]), "+f"(acc[2]), "+f"(acc[3])
                 : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(a[1])), "r"(__float_as_uint(a[2])),
                   "r"(__float_as_uint(a[3])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
}

// multiplyAdd() with a pack of the lane's two rows of a, and one of b. A sum may take its terms in any order.
template <class T, class Acc>
INFINI_INLINE void multiplyAddPacks(Acc (&acc)[4], const Pack<T> &upper, const Pack<T> &lower, const Pack<T> &b) {
#pragma unroll
    for (int w = 0; w < 4; w += 2)
        multiplyAdd<T>(acc, {{upper.words[w], lower.words[w], upper.words[w + 1], lower.words[w + 1]}}, b.words[w],
                       b.words[w + 1]);
}

} // namespace infini
