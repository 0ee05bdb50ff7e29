// The triangular system of a chunk, which one warp solves.
#pragma once

#include "infiniop/devices/nvidia/cuda/wgmma.cuh"
#include "infiniop/recurrent/cuda/chunks.h"
#include "infiniop/recurrent/cuda/prelude.cuh"

namespace infini::recurrent {

// A 16 x 16 matrix in the accumulators of a warp, permuted so that a lane has two neighbouring rows and four
// neighbouring columns. In this form the result of an MMA is either operand of the next.
struct Square {
    Accumulator tiles[2] = {}; // The even and the odd columns

    static INFINI_INLINE int rowOf(int r) { return 2 * ownRow() + r; }
    static INFINI_INLINE int columnOf(int c) { return 2 * ownColumn() + c; }
    INFINI_INLINE float operator()(int r, int c) const { return tiles[c % 2][2 * r + c / 2]; }

    template <class Element> static INFINI_INLINE Square from(Element element) {
        Square square;
#pragma unroll
        for (int i = 0; i < 8; ++i) square.tiles[i % 2][i / 2] = element(i / 4, i % 4);
        return square;
    }

    // this + a @ b^T in TF32. That truncates its operands, which only results in F16 would show.
    template <class T> INFINI_INLINE Square plusProduct(const Square &a, const Square &b) const {
        const auto rounded = [](float x) {
            U32 bits = __float_as_uint(x);
            if constexpr (kSame<T, F16>) asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(x));
            return __uint_as_float(bits);
        };
        Square sum = *this;
#pragma unroll
        for (int c = 0; c < 2; ++c) {
#pragma unroll
            for (int r = 0; r < 2; ++r)
                multiplyAddTf32(sum.tiles[r],
                                {rounded(a(0, c)), rounded(a(1, c)), rounded(a(0, c + 2)), rounded(a(1, c + 2))},
                                {rounded(b(r, c)), rounded(b(r, c + 2))});
        }
        return sum;
    }
};

// A lane has four of a chunk's tokens: its rows of a square in each half.
inline constexpr int kOwnTokens = 4;
INFINI_INLINE int ownToken(int i) { return i / 2 * 16 + Square::rowOf(i % 2); }

// The lower triangle of a matrix over a chunk's tokens. What lies above the diagonal may be anything.
struct Triangle {
    Square squares[3];

    INFINI_INLINE Square &at(int rowHalf, int columnHalf) { return squares[rowHalf + columnHalf]; }

    // Each element times factor(i, j), for the lane's i-th token and the j-th of its eight columns.
    template <class Factor> INFINI_INLINE Triangle times(Factor factor) const {
        Triangle product;
#pragma unroll
        for (int n = 0; n < 3; ++n)
            product.squares[n] =
                Square::from([&](int r, int c) { return squares[n](r, c) * factor((n > 0) * 2 + r, n / 2 * 4 + c); });
        return product;
    }
};

// By one warp, in whole lines.
template <int kBytes> INFINI_INLINE void copyFromShared(char *global, const char *shared) {
    constexpr int kBatch = 8, kApart = 32 * kPackBytes;
    __syncwarp();
#pragma unroll 1
    for (int first = threadIdx.x % 32 * kPackBytes; first < kBytes; first += kBatch * kApart) {
        Pack<char> packs[kBatch];
#pragma unroll
        for (int i = 0; i < kBatch; ++i) packs[i] = loadAligned(shared + first + i * kApart);
#pragma unroll
        for (int i = 0; i < kBatch; ++i) storeAligned(packs[i], global + first + i * kApart);
    }
    __syncwarp();
}

// In shared memory.
struct alignas(kPackBytes) ChunkSolver {
    char staged[ChunkLayout::kCoefficientBytes];
    float rows[kChunkTokens][20]; // The two squares on the diagonal, with padding.

    // Row t of `earlier` has what each earlier update adds to u(t), and of `reads` what each one up to u(t) adds to the
    // output. The lane gives beta for its tokens, and factors for the updates of its columns.
    template <Rule kRule, class T>
    INFINI_INLINE void solve(char *coefficients, Triangle earlier, Triangle reads, const float (&beta)[kOwnTokens],
                             const float (&factors)[8], float skip) {
        const auto isDiagonal = [](int r, int c) { return Square::rowOf(r) == Square::columnOf(c); };
        // The inverse of I - earlier, transposed: a row for each residual.
        const Square zero;
        __syncwarp();
        Square early = Square::from(isDiagonal), late = early, across;
        if constexpr (recalls(kRule)) {
            invertDiagonal(earlier);
            early = Square::from([&](int r, int c) { return rows[Square::rowOf(r)][Square::columnOf(c)]; });
            late = Square::from([&](int r, int c) { return rows[16 + Square::rowOf(r)][Square::columnOf(c)]; });
            across = zero.plusProduct<T>(zero.plusProduct<T>(early, earlier.at(1, 0)), Square::from([&](int r, int c) {
                                             return rows[16 + Square::columnOf(c)][Square::rowOf(r)];
                                         }));
        }

        const auto causal = [&](int half) {
            const Square &all = reads.at(half, half);
            return Square::from([&](int r, int c) { return Square::columnOf(c) <= Square::rowOf(r) ? all(r, c) : 0; });
        };
        const auto store = [&](int half, int quarter, const Square &square) {
#pragma unroll
            for (int r = 0; r < 2; ++r) {
                const auto at = [&](int c) {
                    const float coefficient = square(r, c) * beta[2 * half + r];
                    if (quarter < 2) return coefficient * factors[quarter % 2 * 4 + c];
                    return !recalls(kRule) && quarter == 2 + half && isDiagonal(r, c) ? coefficient + skip
                                                                                      : coefficient;
                };
                const int column = 16 * quarter + Square::columnOf(0);
                char *place = SwizzledMatrix<kChunkTokens>{staged}.packAt(ownToken(2 * half + r), column);
                *reinterpret_cast<uint2 *>(place) = {narrowPair<T>(at(0), at(1)), narrowPair<T>(at(2), at(3))};
            }
        };
        store(0, 0, early);
        store(0, 1, across);
        store(0, 2, zero.plusProduct<T>(early, causal(0)));
        store(0, 3, zero.plusProduct<T>(early, reads.at(1, 0)).template plusProduct<T>(across, causal(1)));
        store(1, 0, zero);
        store(1, 1, late);
        store(1, 2, zero);
        store(1, 3, zero.plusProduct<T>(late, causal(1)));
        copyFromShared<ChunkLayout::kCoefficientBytes>(coefficients, staged);
    }

private:
    // Each lane finds one column by forward substitution in F32, which unlike a power series stays accurate when keys
    // repeat. It leaves that as its row.
    INFINI_INLINE void invertDiagonal(Triangle &earlier) {
        const int lane = threadIdx.x % 32;
#pragma unroll
        for (int i = 0; i < kOwnTokens; ++i) {
            const Square &square = earlier.at(i / 2, i / 2);
            *reinterpret_cast<float4 *>(&rows[ownToken(i)][Square::columnOf(0)]) = {square(i % 2, 0), square(i % 2, 1),
                                                                                    square(i % 2, 2), square(i % 2, 3)};
        }
        __syncwarp();
        float column[16];
#pragma unroll
        for (int t = 0; t < 16; ++t) {
            column[t] = t == lane % 16 ? 1 : 0;
#pragma unroll
            for (int first = 0; first < t; first += 4) {
                const Pack<float> weights = loadAligned(&rows[(lane & 16) + t][first]);
#pragma unroll
                for (int s = first; s < first + 4; ++s) {
                    if (s < t) column[t] = fmaf(weights[s - first], column[s], column[t]);
                }
            }
        }
        __syncwarp();
#pragma unroll
        for (int t = 0; t < 16; t += 4)
            *reinterpret_cast<float4 *>(&rows[lane][t]) = {column[t], column[t + 1], column[t + 2], column[t + 3]};
        __syncwarp();
    }
};

} // namespace infini::recurrent
