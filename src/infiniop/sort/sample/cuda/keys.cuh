// Logits as unsigned keys with the same order, and their weights.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini::sample {

template <class T> struct Keys {
    static constexpr int kBits = 8 * sizeof(T);
    static constexpr U64 kSign = U64(1) << (kBits - 1);
    static constexpr U64 kAll = kSign - 1 + kSign;
    static constexpr int kFractionBits = kSame<T, BF16> ? 7 : (kSame<T, F16> ? 10 : (kSame<T, float> ? 23 : 52));
    static constexpr U64 kInfinity = (kSign - 1) >> kFractionBits << kFractionBits;
    static constexpr U64 kLowest = kAll ^ (kSign | kInfinity);

    // NaN counts as -infinity, and -0 as 0.
    static INFINI_INLINE U64 of(T logit) {
        U64 bits = 0;
        memcpy(&bits, &logit, sizeof(T));
        if ((bits & ~kSign) > kInfinity) return kLowest;
        return bits > kSign ? bits ^ kAll : bits | kSign;
    }

    static INFINI_INLINE Wide<T> valueOf(U64 key) {
        const U64 bits = key >= kSign ? key ^ kSign : key ^ kAll;
        T logit;
        memcpy(&logit, &bits, sizeof(T));
        return widen(logit);
    }

    // exp((logit - maximum) / temperature) in fixed point.
    static INFINI_INLINE U64 weightOf(U64 key, U64 greatest, float temperature, int weightBits) {
        const Wide<T> exponent = key == greatest ? 0 : (valueOf(key) - valueOf(greatest)) / temperature;
        return exponent > -80 ? U64(exp(exponent) * Wide<T>(U64(1) << weightBits)) : 0;
    }
};

} // namespace infini::sample
