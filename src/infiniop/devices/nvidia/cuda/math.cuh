// The functions that formulas may call on the GPU, beside CUDA's own; devices/cpu/math-inl.h has the same set.
#pragma once

#include "infiniop/devices/nvidia/cuda/types.cuh"

namespace infini {

// Significant bits of the module's results.
template <class V> inline constexpr int kResultBits = sizeof(V) == 8 ? 53 : INFINI_RESULT_BITS;
template <class V> inline constexpr int kLaneBits = 8 * sizeof(V);
template <class V> inline constexpr bool kHasIntegerLanes = !kSame<V, float> && !kSame<V, double>;

#include "infiniop/devices/polynomial-device.h"

template <class V> INFINI_INLINE V select(bool condition, V yes, V no) { return condition ? yes : no; }
template <class V> INFINI_INLINE bool anyLane(bool condition) { return condition; }

// If an operand is NaN the result is either operand.
template <class V> INFINI_INLINE V quickMax(V a, V b) { return fmax(a, b); }
template <class V> INFINI_INLINE V quickMin(V a, V b) { return fmin(a, b); }

// Within 2 ulp, for a normal divisor below 2^126. Exact division has a branch, which keeps several from interleaving.
INFINI_INLINE float quickQuotient(float a, float b) {
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b));
    return a * reciprocal;
}
INFINI_INLINE double quickQuotient(double a, double b) { return a / b; }

// The same for any divisor.
INFINI_INLINE float quickDivide(float a, float b) {
    float result;
    asm("div.full.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    return result;
}
INFINI_INLINE double quickDivide(double a, double b) { return a / b; }

// As precise as the result needs, for a normal divisor below 2^126.
template <class V> INFINI_INLINE V quotient(V a, V b) { return kResultBits<V> <= 11 ? quickQuotient(a, b) : a / b; }

// 2^x within 2 ulp, and 0 where that is subnormal.
INFINI_INLINE float quickExp2(float x) {
    float power;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
    return power;
}

// e^x for x <= 0 or NaN, as precise as the result needs. Subnormals are kept.
template <class V> INFINI_INLINE V expNonPositive(V x) {
    if constexpr (kResultBits < V >> 11) {
        return exp(x);
    } else {
        // The fast instruction flushes subnormals, so it computes the square root of the result.
        const float root = quickExp2(x * 0.72134752F);
        return root * root;
    }
}

// The same for a term of a sum that also has a term of 1, in which small ones need little precision.
template <class V> INFINI_INLINE V expBesideOne(V x) {
    if constexpr (sizeof(V) == 8) {
        return exp(x);
    } else {
        return quickExp2(x * 1.44269504F);
    }
}

// As precise as the result needs.
template <class V> INFINI_INLINE V quickLog(V x) {
    if constexpr (kResultBits<V> <= 11) {
        return __logf(x);
    } else {
        return log(x);
    }
}

// 2^n, for a whole number n that makes it normal. The sum has the biased exponent in its low bits.
INFINI_INLINE float powerOfTwo(float n) { return __uint_as_float(__float_as_uint(n + (0x1.8p23F + 127)) << 23); }
INFINI_INLINE double powerOfTwo(double n) {
    return __longlong_as_double(I64(U64(__double_as_longlong(n + (0x1.8p52 + 1023))) << 52));
}

template <class V> INFINI_INLINE V tanh(V x) {
    if constexpr (kResultBits < V >> 8) {
        return ::tanh(x);
    } else {
        float result; // Good to 11 bits.
        asm("tanh.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
        return result;
    }
}

#include "infiniop/devices/math-device.h"

} // namespace infini
