// The functions that formulas may call on the CPU; devices/nvidia/cuda/math.cuh has the same set.
// They come from SLEEF, except for the two that dominate softmax and the activations, and those in special-inl.h.
#if defined(INFINI_CPU_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_MATH_INL_H
#undef INFINI_CPU_MATH_INL_H
#else
#define INFINI_CPU_MATH_INL_H
#endif

#include "infiniop/devices/cpu/vector-inl.h"

#include <numbers>

// sleef.h hides the targets that the whole file is not compiled for, so the functions are declared here.
#if HWY_TARGET == HWY_AVX3
#define INFINI_SLEEF_FLOAT(name, ulps) Sleef_##name##f16_##ulps##avx512f
#define INFINI_SLEEF_DOUBLE(name, ulps) Sleef_##name##d8_##ulps##avx512f
#elif HWY_TARGET == HWY_AVX2
#define INFINI_SLEEF_FLOAT(name, ulps) Sleef_##name##f8_##ulps##avx2
#define INFINI_SLEEF_DOUBLE(name, ulps) Sleef_##name##d4_##ulps##avx2
#elif HWY_ARCH_X86
#define INFINI_SLEEF_FLOAT(name, ulps) Sleef_##name##f4_##ulps##sse4
#define INFINI_SLEEF_DOUBLE(name, ulps) Sleef_##name##d2_##ulps##sse4
#else
#define INFINI_SLEEF_FLOAT(name, ulps) Sleef_##name##f4_##ulps##advsimd
#define INFINI_SLEEF_DOUBLE(name, ulps) Sleef_##name##d2_##ulps##advsimd
#endif

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

#include "infiniop/devices/polynomial.h"

#define INFINI_RAW(T) decltype(hn::Vec<hn::ScalableTag<T>>::raw)
#define INFINI_SLEEF_BINARY(name, T, symbol)                                                                           \
    extern "C" INFINI_RAW(T) symbol(INFINI_RAW(T), INFINI_RAW(T));                                                     \
    template <int kBits> HWY_INLINE Vec<T, kBits> name(Vec<T, kBits> a, Vec<T, kBits> b) {                             \
        return hn::Vec<hn::ScalableTag<T>>{symbol(a.raw.raw, b.raw.raw)};                                              \
    }
#define INFINI_SLEEF_OVERLOAD(name, T, symbol)                                                                         \
    extern "C" INFINI_RAW(T) symbol(INFINI_RAW(T));                                                                    \
    template <int kBits> HWY_INLINE Vec<T, kBits> name(Vec<T, kBits> x) {                                              \
        return hn::Vec<hn::ScalableTag<T>>{symbol(x.raw.raw)};                                                         \
    }
#define INFINI_SLEEF(name, ulps)                                                                                       \
    INFINI_SLEEF_OVERLOAD(name, float, INFINI_SLEEF_FLOAT(name, ulps))                                                 \
    INFINI_SLEEF_OVERLOAD(name, double, INFINI_SLEEF_DOUBLE(name, ulps))
INFINI_SLEEF(exp, u10)
INFINI_SLEEF(log, u10)
INFINI_SLEEF(exp2, u10)
INFINI_SLEEF(acos, u35)
INFINI_SLEEF(asin, u35)
INFINI_SLEEF(tan, u35)
INFINI_SLEEF(sinpi, u05)
INFINI_SLEEF(cospi, u05)
INFINI_SLEEF_BINARY(hypot, float, INFINI_SLEEF_FLOAT(hypot, u35))
INFINI_SLEEF_BINARY(hypot, double, INFINI_SLEEF_DOUBLE(hypot, u35))
INFINI_SLEEF_BINARY(powBelowOverflow, float, INFINI_SLEEF_FLOAT(pow, u10))
INFINI_SLEEF_BINARY(powBelowOverflow, double, INFINI_SLEEF_DOUBLE(pow, u10))
INFINI_SLEEF_OVERLOAD(erf, double, INFINI_SLEEF_DOUBLE(erf, u10))
INFINI_SLEEF_OVERLOAD(erfc, double, INFINI_SLEEF_DOUBLE(erfc, u15))
INFINI_SLEEF_OVERLOAD(expm1, double, INFINI_SLEEF_DOUBLE(expm1, u10))
INFINI_SLEEF_OVERLOAD(log10, double, INFINI_SLEEF_DOUBLE(log10, u10))
INFINI_SLEEF_OVERLOAD(log1pBelowOverflow, double, INFINI_SLEEF_DOUBLE(log1p, u10))
INFINI_SLEEF_OVERLOAD(tanh, double, INFINI_SLEEF_DOUBLE(tanh, u10))
#undef INFINI_SLEEF_BINARY
#undef INFINI_RAW
#undef INFINI_SLEEF
#undef INFINI_SLEEF_OVERLOAD
#undef INFINI_SLEEF_FLOAT
#undef INFINI_SLEEF_DOUBLE

// x = n ln 2 + r, with n an integer and |r| <= ln 2 / 2.
template <class V> struct ExponentSplit {
    V n;
    V power; // 2^(n + bias)

    HWY_INLINE ExponentSplit(V x, int bias) {
        // Adding 1.5 * 2^23 rounds to an integer and leaves it in the low bits, from where it shifts into the exponent.
        const V magic(0x1.8p23F + 127.0F + static_cast<float>(bias));
        const V shifted = fma(x, V(std::numbers::log2e), magic);
        n = shifted - magic;
        const hn::RebindToUnsigned<typename V::Tag> bits;
        power = hn::BitCast(typename V::Tag(), hn::ShiftLeft<23>(hn::BitCast(bits, shifted.raw)));
    }

    // ln 2 is split so that the first product is exact.
    HWY_INLINE V remainder(V x) const { return fma(n, V(2.12194440e-4), fma(n, V(-0.693359375), x)); }

    // e^r - 1
    HWY_INLINE V expm1OfRemainder(V x) const {
        const V r = remainder(x);
        return fma(r * r, polynomial(r, 0.49999997, 0.166665435, 0.0416672006, 0.00836658012, 0.00138825097), r);
    }
};

// 2^n, for a whole number n that makes it normal.
template <class T, int kBits> HWY_INLINE Vec<T, kBits> powerOfTwo(Vec<T, kBits> n) {
    using V = Vec<T, kBits>;
    const V shifted = n + V(sizeof(T) == 4 ? 0x1.8p23 + 127 : 0x1.8p52 + 1023);
    const hn::RebindToUnsigned<typename V::Tag> bits;
    return hn::BitCast(typename V::Tag(), hn::ShiftLeft<kPrecisionOf<T> - 1>(hn::BitCast(bits, shifted.raw)));
}

// e^x for x <= 0 or NaN, as precise as the result needs: about 1 ulp in F32, and subnormals are kept.
template <int kBits> HWY_INLINE Vec<float, kBits> expNonPositive(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    // 2^n may be subnormal. The polynomial is scaled by 2^-64 and the power by 2^64, so that only their product is.
    constexpr double kDown = 0x1p-64;
    const ExponentSplit<V> split(x, 64);
    V scaled;
    if constexpr (kBits > 11) {
        scaled = polynomial(split.remainder(x), kDown, kDown, 0.49999994 * kDown, 0.166665196 * kDown,
                            0.0416683927 * kDown, 0.00836878084 * kDown, 0.00138144672 * kDown);
    } else {
        const V fraction = hn::MulSub(x.raw, V(std::numbers::log2e).raw, split.n.raw);
        scaled = polynomial(fraction, kDown, 0.693124175 * kDown, 0.240240991 * kDown, 0.0559064262 * kDown,
                            0.00958285294 * kDown);
    }
    return hn::IfThenZeroElse(x < V(-104), (scaled * split.power).raw);
}

template <int kBits> HWY_INLINE Vec<double, kBits> expNonPositive(Vec<double, kBits> x) { return exp(x); }

// -m / (m + 2) with m = e^(-2|x|) - 1, which keeps its precision near 0. Within 3 ulp.
template <int kBits> HWY_INLINE Vec<float, kBits> tanh(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    const V saturated(10);
    const V z = select(abs(x) > saturated, saturated, abs(x)) * V(-2);
    const ExponentSplit<V> split(z, 0);
    const V m = fma(split.power, split.expm1OfRemainder(z), split.power - V(1));
    return copysign(m / (m + V(2)), x);
}

#include "infiniop/devices/formula_math.h"

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
