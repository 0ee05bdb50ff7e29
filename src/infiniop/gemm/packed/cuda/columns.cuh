// The packings as kernels read them. Each gives the weights of a column a pack at a time, with zeros beyond its end.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/packed/cuda/params.h"

namespace infini::packed {

template <bool kAligned, class T> INFINI_INLINE Pack<T> packOfLine(const T *line, int k, int depth) {
    if constexpr (kAligned) return k < depth ? loadAligned(line + k) : Pack<T>{};
    return Slot<T>(k, depth).load(line, 1);
}

template <class T> struct PlainColumn {
    static constexpr Packing kPacking = Packing::kPlain;
    const T *data;

    PlainColumn() = default;
    INFINI_INLINE PlainColumn(const Format &format, const Matrix &matrix, int n)
        : data(static_cast<const T *>(matrix.codes) + n * format.columnStride) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(const Format &format, int k) const {
        if constexpr (kAligned) return k < format.depth ? loadOnce(data + k) : Pack<T>{};
        return packOfLine<false>(data, k, format.depth);
    }
};

template <class T> struct Mxfp4Column {
    static constexpr Packing kPacking = Packing::kMxfp4;
    const U8 *codes, *scales;

    Mxfp4Column() = default;
    INFINI_INLINE Mxfp4Column(const Format &format, const Matrix &matrix, int n)
        : codes(static_cast<const U8 *>(matrix.codes) + I64(n) * (format.depth / 2)),
          scales(static_cast<const U8 *>(matrix.scales) + I64(n) * (format.depth / 32)) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(const Format &format, int k) const {
        const int at = min(k, format.depth - kPackSize<T>); // So that no load needs a branch.
        U32 word = 0;
        if constexpr (kAligned && kIsHalf<T>) {
            word = *reinterpret_cast<const U32 *>(codes + at / 2);
        } else {
#pragma unroll
            for (int i = 0; i < kPackSize<T> / 2; ++i) word |= U32(codes[at / 2 + i]) << 8 * i;
        }
        const float scale = scaleOfMxfp4(scales[at / 32]);
        return Pack<T>::from([&](int i) { return scale * valueOfMxfp4((k == at ? word : 0) >> 4 * i); });
    }
};

// By the definition, a code at a time.
template <Packing kFixed, class T> struct AnyColumn {
    static constexpr Packing kPacking = kFixed;
    Matrix matrix;
    int n;

    AnyColumn() = default;
    INFINI_INLINE AnyColumn(const Format & /*format*/, const Matrix &matrix, int n) : matrix(matrix), n(n) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(Format format, int k) const {
        constexpr int kSize = kPackSize<T>;
        format.packing = kPacking;
        if (k + kSize <= format.depth && matrix.groups == nullptr && format.groupDepth % kSize == 0) {
            const int group = format.groupOf(matrix, k);
            const float zero = format.zeroAt(matrix, group, n);
            const float scale = format.scaleAt(matrix, group, n);
            return Pack<T>::from([&](int i) { return (format.codeAt(matrix, k + i, n) - zero) * scale; });
        }
        Pack<T> pack{};
#pragma unroll 1
        for (int i = kSize - 1; i >= 0; --i) { // Each element pushes the later ones up.
            const U32 bits = k + i < format.depth ? narrow<T>(format.weightAt(matrix, k + i, n)).bits : 0;
#pragma unroll
            for (int w = 3; w >= 0; --w)
                pack.words[w] = __funnelshift_l(w > 0 ? pack.words[w - 1] : bits << 16, pack.words[w], 16);
        }
        return pack;
    }
};

// Tensor cores take weights in groups of 16. With a gate these are 8 columns of the first half, and then the same of
// the second. A lane beyond the last column repeats it.
struct ColumnPlace {
    int n, half;

    INFINI_INLINE ColumnPlace(const Geometry &g, int index)
        : n(min(g.halves() == 1 ? index : index / 16 * 8 + index % 8, g.format.columns - 1)),
          half(g.halves() == 1 ? 0 : index / 8 % 2) {}

    template <class Column> INFINI_INLINE Column in(const Params &params, int expert) const {
        Geometry g = params.geometry;
        g.format.packing = Column::kPacking;
        return Column(g.format, g.matrixOf(params.args, expert, half), n);
    }
};

INFINI_INLINE bool isAlignedFor(const Params &params, int expert) {
    const void *const *const *tables = params.args.tables;
    if (tables[0] == nullptr) return params.aligned;
    const U64 both =
        reinterpret_cast<U64>(tables[0][expert]) | reinterpret_cast<U64>(tables[params.geometry.halves() - 1][expert]);
    return params.aligned && both % kPackBytes == 0;
}

} // namespace infini::packed
