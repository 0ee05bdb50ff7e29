// The packings as kernels read them. Each gives the weights of a column a pack at a time, with zeros beyond its end.
#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/cuda/gemv.cuh"
#include "infiniop/gemm/packed/cuda/params.h"

namespace infini::packed {

using gemm::loadPack;

template <class T> struct PlainColumn {
    static constexpr Packing kPacking = Packing::kPlain;
    const T *data;

    PlainColumn() = default;
    INFINI_INLINE PlainColumn(const Format &format, const Weights &weights, int n)
        : data(static_cast<const T *>(weights.codes) + n * format.columnStride) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(const Format &format, int k) const {
        return gemm::loadPackOnce<kAligned>(data, k, format.sizeK);
    }
};

template <class T> struct Mxfp4Column {
    static constexpr Packing kPacking = Packing::kMxfp4;
    const U8 *codes, *scales;

    Mxfp4Column() = default;
    INFINI_INLINE Mxfp4Column(const Format &format, const Weights &weights, int n)
        : codes(static_cast<const U8 *>(weights.codes) + I64(n) * (format.sizeK / 2)),
          scales(static_cast<const U8 *>(weights.scales) + I64(n) * (format.sizeK / 32)) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(const Format &format, int k) const {
        const int at = min(k, format.sizeK - kPackSize<T>); // So that no load needs a branch.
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
    Weights weights;
    int n;

    AnyColumn() = default;
    INFINI_INLINE AnyColumn(const Format & /*format*/, const Weights &weights, int n) : weights(weights), n(n) {}

    template <bool kAligned> INFINI_INLINE Pack<T> packAt(Format format, int k) const {
        constexpr int kSize = kPackSize<T>;
        format.packing = kPacking;
        if (k + kSize <= format.sizeK && weights.groups == nullptr && format.groupSize % kSize == 0) {
            const int group = format.groupOf(weights, k);
            const float zero = format.zeroAt(weights, group, n);
            const float scale = format.scaleAt(weights, group, n);
            return Pack<T>::from([&](int i) { return (format.codeAt(weights, k + i, n) - zero) * scale; });
        }
        Pack<T> pack{};
#pragma unroll 1
        for (int i = kSize - 1; i >= 0; --i) { // Each element pushes the later ones up.
            const U32 bits = k + i < format.sizeK ? narrow<T>(format.weightAt(weights, k + i, n)).bits : 0;
#pragma unroll
            for (int w = 3; w >= 0; --w)
                pack.words[w] = __funnelshift_l(w > 0 ? pack.words[w - 1] : bits << 16, pack.words[w], 16);
        }
        return pack;
    }
};

// Tensor cores take weights in groups of 16. With a gate these are 8 columns of the gate, and then the same of the
// up projection. A lane beyond the last column repeats it.
struct ColumnPlace {
    int n, projection;

    INFINI_INLINE ColumnPlace(const GemmSpec &g, int index)
        : n(min(g.projections() == 1 ? index : index / 16 * 8 + index % 8, g.format.columns - 1)),
          projection(g.projections() == 1 ? 0 : index / 8 % 2) {}

    template <class Column> INFINI_INLINE Column in(const Params &params, int expert) const {
        GemmSpec g = params.spec;
        g.format.packing = Column::kPacking;
        return Column(g.format, g.weightsOf(params.args, expert, projection), n);
    }
};

INFINI_INLINE bool isAlignedFor(const Params &params, int expert) {
    const void *const *const *tables = params.args.tables;
    if (tables[0] == nullptr) return params.aligned;
    const U64 both =
        reinterpret_cast<U64>(tables[0][expert]) | reinterpret_cast<U64>(tables[params.spec.projections() - 1][expert]);
    return params.aligned && both % kPackBytes == 0;
}

} // namespace infini::packed
