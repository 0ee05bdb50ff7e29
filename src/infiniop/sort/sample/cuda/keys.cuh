// Logits as unsigned keys with the same order, and their weights.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"
#include "infiniop/sort/radix/order-device.h"

namespace infini::sample {

template <class T> struct Keys {
    static constexpr int kBits = 8 * sizeof(T);
    static constexpr int kExponentBits = kSame<T, F16> ? 5 : (kSame<T, double> ? 11 : 8);
    static constexpr sort::Order kOrder = sort::Order::ofFloats(kBits, kExponentBits, sort::Nan::kAsMinusInfinity);
    static constexpr U64 kLowest = kOrder.nan;

    static INFINI_INLINE U64 of(T logit) {
        constexpr sort::Order order = kOrder; // Device code cannot take the address of the member.
        U64 bits = 0;
        memcpy(&bits, &logit, sizeof(T));
        return kBits == 64 ? order.keyOf(bits) : order.keyOf(unsigned(bits));
    }

    static INFINI_INLINE Wide<T> valueOf(U64 key) {
        constexpr sort::Order order = kOrder;
        const U64 bits = kBits == 64 ? order.elementOf(key) : order.elementOf(unsigned(key));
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
