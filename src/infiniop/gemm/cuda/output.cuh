// The epilogue of tiled GEMMs, from F32 accumulators that lie by rows in shared memory. Its options and types
// are run-time values, so that they multiply no kernels.
#pragma once

#include "infiniop/devices/nvidia/cuda/f8.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/gemm/cuda/terms.cuh"

namespace infini::gemm {

// `ups` matters only if the activation is gated.
template <int kCount>
INFINI_INLINE void activate(const Activation &activation, float (&values)[kCount], const float (&ups)[kCount]) {
    const auto each = [&](auto formula) {
#pragma unroll
        for (int i = 0; i < kCount; ++i) values[i] = formula(values[i], activation.isGated() ? ups[i] : 1.0F);
    };
    const Activation::Kind kind = activation.kind;
    if (kind == Activation::kNone) return;
    if (kind == Activation::kSilu || kind == Activation::kSwiglu) {
        each([](float gate, float up) { return timesSigmoid(gate, gate) * up; });
    } else if (kind == Activation::kGelu || kind == Activation::kGeglu) {
        each([](float gate, float up) {
            const float tail = normalTail(fabsf(gate));
            return aboveMinusInfinity(gate) * (gate < 0 ? tail : 1 - tail) * up;
        });
    } else if (kind == Activation::kGeluTanh || kind == Activation::kGegluTanh) {
        each([](float gate, float up) {
            return timesSigmoid(gate, gate * fmaf(gate * gate, 0.0713548163F, 1.5957691216F)) * up;
        });
    } else if (kind == Activation::kClampedSwiglu) {
        each([alpha = activation.alpha, limit = activation.limit](float gate, float up) {
            const float capped = gate > limit ? limit : gate; // NaN stays.
            return timesSigmoid(capped, alpha * capped) * ((fabsf(up) > limit ? copysignf(limit, up) : up) + 1);
        });
    } else {
        each([](float gate, float up) { return timesSigmoid(100 * tanh(gate * 0.25F) * tanh(up * 0.04F), gate); });
    }
}

INFINI_INLINE void storeElement(const Output &out, I64 offset, float value) {
    if (out.type == Element::kF32) {
        static_cast<float *>(out.y)[offset] = value;
    } else if (out.type == Element::kF8) {
        const float scaled = out.scale != nullptr ? value / *out.scale : value;
        static_cast<U8 *>(out.y)[offset] = U8(encodeFour([&](int) { return scaled; }));
    } else {
        static_cast<U16 *>(out.y)[offset] =
            out.type == Element::kF16 ? narrow<F16>(value).bits : narrow<BF16>(value).bits;
    }
}

// To global memory, without a branch.
template <class T> INFINI_INLINE void storeIf(bool condition, const Pack<T> &pack, T *destination) {
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %5, 0; @p st.global.v4.b32 [%0], {%1, %2, %3, %4}; }" ::"l"(destination),
        "r"(pack.words[0]), "r"(pack.words[1]), "r"(pack.words[2]), "r"(pack.words[3]), "r"(int(condition))
        : "memory");
}

template <class T> struct alignas(4 * sizeof(T)) Quad { T of[4]; };

// Adds the residual to 4 values of each row, and stores them from column n on. A negative row is left out.
template <class T, int kRows>
INFINI_INLINE void storeQuadsAs(const Output &out, I64 origin, const int (&rows)[kRows], int n, float *values) {
    const auto isUsed = [&](int r) { return rows[r] >= 0 && n < out.columns; };
    if constexpr (!kSame<T, F8>) {
        if (out.hasResidual) {
            Quad<T> added[kRows];
#pragma unroll
            for (int r = 0; r < kRows; ++r)
                added[r] = !isUsed(r) ? Quad<T>{}
                                      : *reinterpret_cast<const Quad<T> *>(static_cast<const T *>(out.residual) +
                                                                           rows[r] * out.residualPitch + n);
#pragma unroll
            for (int i = 0; i < 4 * kRows; ++i) values[i] += widen(added[i / 4].of[i % 4]);
        }
    }
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
        const float *v = values + 4 * r;
        T *y = static_cast<T *>(out.y) + (origin + n) + U64(U32(rows[r])) * out.pitch;
        if constexpr (kSame<T, float>) {
            storeIf(isUsed(r), Pack<float>::from([&](int i) { return v[i]; }), y);
        } else if constexpr (kSame<T, F8>) {
            const float scale = out.scale != nullptr ? *out.scale : 1.0F;
            if (isUsed(r)) *reinterpret_cast<U32 *>(y) = encodeFour([&](int i) { return quickDivide(v[i], scale); });
        } else {
            asm volatile("{ .reg .pred p; setp.ne.b32 p, %3, 0; @p st.global.v2.b32 [%0], {%1, %2}; }" ::"l"(y),
                         "r"(narrowPair<T>(v[0], v[1])), "r"(narrowPair<T>(v[2], v[3])), "r"(int(isUsed(r)))
                         : "memory");
        }
    }
}

template <int kRows>
INFINI_INLINE void storeQuads(const Output &out, I64 origin, const int (&rows)[kRows], int n,
                              float (&values)[4 * kRows]) {
    if (out.hasQuads) {
        if (out.type == Element::kBF16) return storeQuadsAs<BF16>(out, origin, rows, n, values);
        if (out.type == Element::kF32) return storeQuadsAs<float>(out, origin, rows, n, values);
        if (out.type == Element::kF16) return storeQuadsAs<F16>(out, origin, rows, n, values);
        return storeQuadsAs<F8>(out, origin, rows, n, values);
    }
#pragma unroll 1
    for (int i = 0; i < 4 * kRows; ++i) {
        float value = values[0];
        int row = rows[0];
#pragma unroll
        for (int j = 1; j < 4 * kRows; ++j) value = i == j ? values[j] : value, row = i == j ? rows[j / 4] : row;
        const int column = n + i % 4;
        if (row < 0 || column >= out.columns) continue;
        if (out.hasResidual) value += loadElement(out.residual, row * out.residualPitch + column, out.type);
        storeElement(out, origin + row * out.pitch + column, value);
    }
}

// A thread's share of kWidth places: two quads, which with a gate are 4 gates and their up projections. kWidth / 8
// threads cover a row.
template <int kWidth> struct QuadPair {
    static constexpr int kThreads = kWidth / 8;
    int first, distance;

    INFINI_INLINE QuadPair(const Output &out, int thread)
        : first(out.activation.isGated() ? thread % kThreads / 2 * 16 + thread % 2 * 4 : thread % kThreads * 4),
          distance(out.activation.isGated() ? 8 : kWidth / 2) {}

    // values[quad][4 * row + i] have their scales and bias. `origin` is the first of the kWidth places.
    template <int kRows>
    INFINI_INLINE void finish(const Output &out, int split, const int (&rows)[kRows], int origin,
                              float (&values)[2][4 * kRows]) const {
        const bool isGated = out.activation.isGated();
        const unsigned place = origin + first;
        const I64 ofSplit = out.type == Element::kF32 ? split * out.splitStride : 0;
        if (out.activation.kind != Activation::kNone) {
#pragma unroll 1
            for (int quad = 0; quad < (isGated ? 1 : 2); ++quad) {
                activate(out.activation, values[0], values[1]);
#pragma unroll
                for (int i = 0; i < 4 * kRows; ++i) {
                    if (isGated) break;
                    const float done = values[0][i];
                    values[0][i] = values[1][i], values[1][i] = done;
                }
            }
        }
        storeQuads(out, ofSplit, rows, isGated ? place / 16 * 8 + place % 8 : place, values[0]);
        if (!isGated) storeQuads(out, ofSplit, rows, place + distance, values[1]);
    }
};

// Takes two rows at a time of kWidth places of a tile, from `place` on within it.
template <int kWidth> class RowWriter {
public:
    template <class TileTerms>
    INFINI_INLINE RowWriter(const Output &out, const TileTerms &terms, int place, int thread)
        : pair_(out, thread), place_(place) {
#pragma unroll
        for (int i = 0; i < 4; ++i) {
            const Pack<float> two = loadAligned(
                reinterpret_cast<const float *>(terms.places + place + pair_.first + i / 2 * pair_.distance) +
                i % 2 * 4);
            terms_[2 * i] = {two[0], two[1]};
            terms_[2 * i + 1] = {two[2], two[3]};
        }
    }

    // The r-th of the two is the tile's row `row`, whose accumulators start at `staged`.
    template <class TileTerms>
    INFINI_INLINE void read(int r, const float *staged, const TileTerms &terms, const Tile &tile, int row) {
        rows_[r] = row < tile.count ? terms.yRows[row] : -1;
        const float rowScale = terms.rowScales[row];
#pragma unroll
        for (int quad = 0; quad < 2; ++quad) {
            const Pack<float> acc = loadAligned(staged + pair_.first + quad * pair_.distance);
#pragma unroll
            for (int i = 0; i < 4; ++i)
                values_[quad][4 * r + i] =
                    fmaf(acc[i] * rowScale, terms_[4 * quad + i].scale, terms_[4 * quad + i].bias);
        }
    }

    INFINI_INLINE void write(const Output &out, const Tile &tile) {
        pair_.finish(out, tile.split, rows_, tile.place + place_, values_);
    }

private:
    QuadPair<kWidth> pair_;
    int place_;
    Epilogue terms_[8];
    int rows_[2];
    float values_[2][8];
};

} // namespace infini::gemm
