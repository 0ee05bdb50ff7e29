#pragma once

#include "infiniop/devices/nvidia/cuda/index.cuh"
#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/devices/nvidia/cuda/sync.cuh"
#include "infiniop/gemm/quantize/cuda/codes.cuh"
#include "infiniop/gemm/quantize/cuda/params.h"

namespace infini::quantize {

#include "infiniop/gemm/quantize/formulas-device.h"

// A pack of values in a row, and its codes. One beyond the row has no elements.
template <class T, bool kAligned> struct Piece {
    static constexpr int kSize = kPackSize<T>;
    T *values;
    I8 *codes;
    int count;

    Piece() = default;
    INFINI_INLINE Piece(const Params &params, const Offsets<3> &row, I64 pack, bool exists)
        : values(static_cast<T *>(params.args.values) + row.of[1] + pack * kSize),
          codes(static_cast<I8 *>(params.args.codes) + row.of[0] + pack * kSize),
          count(exists ? int(min(params.width - pack * kSize, I64(kSize))) : 0) {}

    INFINI_INLINE bool has(int i) const { return kAligned ? count > 0 : i < count; }

    INFINI_INLINE Pack<T> loadValues() const {
        if constexpr (kAligned) return has(0) ? loadAligned(values) : Pack<T>{};
        return Slot<T>(0, count).load(values, 1);
    }

    INFINI_INLINE Codes<T> loadCodes() const { return Codes<T>::load(codes, count, kAligned); }

    INFINI_INLINE void encode(const Pack<T> &pack, const Scaling &scaling) const {
        // The conversions make 0 of NaN, and saturate at 127.
        const auto codeOf = [&](int i) {
            const float value = pack[i] * (scaling.isTiny ? Scaling::kBoost : 1.0F);
            return max(__float2int_rz(nudged(fmaf(value, scaling.factor, scaling.zero))), int(scaling.least));
        };
        Codes<T>::ofIntegers(codeOf).store(codes, count, kAligned);
    }

    INFINI_INLINE void decode(const Codes<T> &all, float scale) const {
        const Pack<T> pack = Pack<T>::from([&](int i) { return float(all[i]) * scale; });
        if (kAligned && has(0)) storeAligned(pack, values);
        if (!kAligned) Slot<T>(0, count).store(pack, values, 1);
    }
};

template <class T, bool kEncodes, bool kAligned, int kCapacity>
__global__ __launch_bounds__(kThreads) void convertTensor(const __grid_constant__ Params params,
                                                          const __grid_constant__ Nest<3, kCapacity> rows) {
    using Piece = Piece<T, kAligned>;
    Piece pieces[kInFlight];
#pragma unroll
    for (int u = 0; u < kInFlight; ++u) {
        const Division at = divide((I64(blockIdx.x) * kInFlight + u) * kThreads + threadIdx.x, params.packsPerRow);
        pieces[u] = Piece(params, rows.offsetsAt(at.quotient), at.remainder, at.quotient < params.rows);
    }
    awaitPreviousKernel();

    Pack<T> packs[kInFlight];
    Codes<T> codes[kInFlight];
#pragma unroll
    for (int u = 0; u < kInFlight; ++u)
        kEncodes ? void(packs[u] = pieces[u].loadValues()) : void(codes[u] = pieces[u].loadCodes());
    const Scaling scaling = Scaling::ofTensor(params.args);
#pragma unroll
    for (int u = 0; u < kInFlight; ++u)
        kEncodes ? pieces[u].encode(packs[u], scaling) : pieces[u].decode(codes[u], scaling.scale);
    if (params.args.largest != nullptr && blockIdx.x + threadIdx.x == 0) *params.args.scales = scaling.scale;
}

// Leaves the extreme of a pack of 16-bit values in one of its first two elements. NaN does not count.
template <bool kGreatest, class T> INFINI_INLINE Pack<T> extremePair(Pack<T> pack) {
#define INFINI_EXTREME(name) asm(name " %0, %0, %1;" : "+r"(pack.words[0]) : "r"(pack.words[i]))
#pragma unroll
    for (int i = 1; i < 4; ++i) {
        if constexpr (kSame<T, F16> && kGreatest) INFINI_EXTREME("max.f16x2");
        if constexpr (kSame<T, F16> && !kGreatest) INFINI_EXTREME("min.f16x2");
        if constexpr (kSame<T, BF16> && kGreatest) INFINI_EXTREME("max.bf16x2");
        if constexpr (kSame<T, BF16> && !kGreatest) INFINI_EXTREME("min.bf16x2");
    }
#undef INFINI_EXTREME
    return pack;
}

// kTeam threads for each row. What they cannot hold in registers they read again, from the cache.
template <class T, int kTeam, bool kAligned, int kCapacity>
__global__ __launch_bounds__(kThreads) void encodeRows(const __grid_constant__ Params params,
                                                       const __grid_constant__ Nest<3, kCapacity> rows) {
    __shared__ float exchange[2 * kThreads / 32];
    const I64 row = I64(blockIdx.x) * (kThreads / kTeam) + threadIdx.x / kTeam;
    const Offsets<3> at = rows.offsetsAt(row);
    const I64 count = row < params.rows ? params.packsPerRow.value : 0;
    const auto pieceAt = [&](I64 pack) { return Piece<T, kAligned>(params, at, pack, pack < count); };
    awaitPreviousKernel();

    Pack<T> packs[kInFlight];
    const auto load = [&](I64 first) {
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) packs[u] = pieceAt(first + u * kTeam).loadValues();
    };
    const float lowest = __uint_as_float(0xFF800000);
    float extremes[] = {lowest, lowest}; // Of the values, and of their negatives
    I64 first = threadIdx.x % kTeam;
#pragma unroll 1
    for (; first < count; first += kInFlight * kTeam) {
        load(first);
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) {
            constexpr bool kByPairs = kAligned && kIsHalf<T>;
            const Pack<T> most = kByPairs ? extremePair<true>(packs[u]) : packs[u];
            const Pack<T> least = kByPairs ? extremePair<false>(packs[u]) : packs[u];
#pragma unroll
            for (int i = 0; i < (kByPairs ? 2 : kPackSize<T>); ++i) {
                if (!pieceAt(first + u * kTeam).has(i)) continue;
                extremes[0] = fmaxf(extremes[0], most[i]);
                extremes[1] = fmaxf(extremes[1], -least[i]);
            }
        }
    }
    reduceGroup<kTeam>(extremes, exchange, FloatMax());
    const Scaling scaling = Scaling::ofRow(-extremes[1], extremes[0], params.args.zeros != nullptr);
#pragma unroll 1
    for (first -= kInFlight * kTeam; first >= 0; first -= kInFlight * kTeam) {
#pragma unroll
        for (int u = 0; u < kInFlight; ++u) pieceAt(first + u * kTeam).encode(packs[u], scaling);
        if (first >= kInFlight * kTeam) load(first - kInFlight * kTeam);
    }
    if (threadIdx.x % kTeam != 0 || count == 0) return;
    params.args.scales[at.of[2]] = scaling.scale;
    if (params.args.zeros != nullptr) params.args.zeros[at.of[2]] = scaling.zero;
}

} // namespace infini::quantize
