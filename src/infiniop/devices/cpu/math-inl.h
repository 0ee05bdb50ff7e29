// The functions that formulas may call on the CPU; devices/nvidia/cuda/math.cuh has the same set.
// They come from SLEEF, except for those that dominate softmax, the activations and losses, and those in special-inl.h.
#if defined(INFINI_CPU_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_MATH_INL_H
#undef INFINI_CPU_MATH_INL_H
#else
#define INFINI_CPU_MATH_INL_H
#endif

#include "common/cpu/vector-inl.h"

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

#include "infiniop/devices/polynomial-device.h"

#if defined(__clang__) && (HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3)
// Unless the whole file is compiled for wide vectors, Clang passes them on the stack. SLEEF takes them in registers.
template <class Raw> __attribute__((naked)) Raw jumpWithVectors(const Raw *, const Raw *, void (*)()) {
#if HWY_TARGET == HWY_AVX3
    asm("vmovups (%rdi), %zmm0; vmovups (%rsi), %zmm1; jmp *%rdx");
#else
    asm("vmovups (%rdi), %ymm0; vmovups (%rsi), %ymm1; jmp *%rdx");
#endif
}

template <class Raw, class... Others>
HWY_INLINE Raw callSleef(Raw (*function)(Raw, Others...), Raw x, Others... others) {
    const Raw operands[] = {x, others...};
    return jumpWithVectors(operands, operands + sizeof...(others), reinterpret_cast<void (*)()>(function));
}
#else
template <class Function, class... Raws> HWY_INLINE auto callSleef(Function function, Raws... operands) {
    return function(operands...);
}
#endif

#define INFINI_RAW(T) decltype(hn::Vec<hn::ScalableTag<T>>::raw)
#define INFINI_SLEEF_BINARY(name, T, symbol)                                                                           \
    extern "C" INFINI_RAW(T) symbol(INFINI_RAW(T), INFINI_RAW(T));                                                     \
    template <int kBits> HWY_INLINE Vec<T, kBits> name(Vec<T, kBits> a, Vec<T, kBits> b) {                             \
        return hn::Vec<hn::ScalableTag<T>>{callSleef(symbol, a.raw.raw, b.raw.raw)};                                   \
    }
#define INFINI_SLEEF_OVERLOAD(name, T, symbol)                                                                         \
    extern "C" INFINI_RAW(T) symbol(INFINI_RAW(T));                                                                    \
    template <int kBits> HWY_INLINE Vec<T, kBits> name(Vec<T, kBits> x) {                                              \
        return hn::Vec<hn::ScalableTag<T>>{callSleef(symbol, x.raw.raw)};                                              \
    }
#define INFINI_SLEEF(name, ulps)                                                                                       \
    INFINI_SLEEF_OVERLOAD(name, float, INFINI_SLEEF_FLOAT(name, ulps))                                                 \
    INFINI_SLEEF_OVERLOAD(name, double, INFINI_SLEEF_DOUBLE(name, ulps))
INFINI_SLEEF(exp, u10)
INFINI_SLEEF(exp2, u10)
INFINI_SLEEF(acos, u35)
INFINI_SLEEF(asin, u35)
INFINI_SLEEF(sin, u35)
INFINI_SLEEF(cos, u35)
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
INFINI_SLEEF_OVERLOAD(log, double, INFINI_SLEEF_DOUBLE(log, u10))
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

// The same for a term of a sum that also has a term of 1, in which small ones need little precision.
template <class V> HWY_INLINE V expBesideOne(V x) {
#if HWY_TARGET == HWY_AVX3
    if constexpr (kLaneBits<V> == 32) {
        using Raw = hn::Vec<typename V::Tag>;
        const V exponent = x * V(std::numbers::log2e);
        const V fraction = Raw{_mm512_reduce_ps(exponent.raw.raw, _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)};
        const V power = kResultBits<V> <= 11
                            ? polynomial(fraction, 1, 0.693044841, 0.241280213, 0.0522424653, 0.0134266885)
                            : polynomial(fraction, 1, 0.693147063, 0.240229309, 0.0554852821, 0.00967545155,
                                         0.00124678446, 0.000216129192);
        return Raw{_mm512_scalef_ps(power.raw.raw, exponent.raw.raw)};
    }
#endif
    return expNonPositive(x);
}

// -m / (m + 2) with m = e^(-2|x|) - 1, which keeps its precision near 0. Within 3 ulp.
template <int kBits> HWY_INLINE Vec<float, kBits> tanh(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    const V saturated(10);
    const V z = select(abs(x) > saturated, saturated, abs(x)) * V(-2);
    const ExponentSplit<V> split(z, 0);
    const V m = fma(split.power, split.expm1OfRemainder(z), split.power - V(1));
    return copysign(m / (m + V(2)), x);
}

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

// x = 2^n m, with n an integer and m within a factor of sqrt(2) of 1. For a positive, normal F32.
template <class V> class MantissaSplit {
public:
    HWY_INLINE explicit MantissaSplit(V x) {
        constexpr int32_t kRootOfHalf = 0x3F3504F3;
        exponent_ = hn::ShiftRight<23>(hn::Sub(hn::BitCast(Words(), x.raw), hn::Set(Words(), kRootOfHalf)));
    }

    HWY_INLINE V n() const { return hn::ConvertTo(typename V::Tag(), exponent_); }

    // y / 2^n, which must be normal unless n is 0.
    HWY_INLINE V scaled(V y) const {
        return hn::BitCast(typename V::Tag(), hn::Sub(hn::BitCast(Words(), y.raw), hn::ShiftLeft<23>(exponent_)));
    }

    // ln m, from f = m - 1.
    static HWY_INLINE V logOfMantissa(V f) {
        return fma(f * f,
                   polynomial(f, -0.499999881, 0.333333254, -0.250015825, 0.200019777, -0.166090727, 0.141817614,
                              -0.132430077, 0.129048243, -0.0762220025),
                   f);
    }

private:
    using Words = hn::RebindToSigned<typename V::Tag>;
    hn::Vec<Words> exponent_;
};

// A logarithm's result for every x, from the one that holds between its `pole` and infinity.
template <class V> HWY_INLINE V withLogarithmsLimits(V result, V x, V pole) {
    return select(x > pole, select(x < V(kInfinity), result, x), select(x == pole, V(-kInfinity), V(kNotANumber)));
}

// ln 2 is split so that the last product is exact.
template <class V> HWY_INLINE V naturalLogarithm(V n, V ofMantissa) {
    return fma(n, V(0.693359375), fma(n, V(-2.12194440e-4), ofMantissa));
}

// A logarithm of any F32, where combine(n, ln m) is that of 2^n m.
template <class V, class Combine> HWY_INLINE V logarithmOf(V x, const Combine &combine) {
    const auto ofNormal = [&](V normal, auto exponentOf) HWY_ATTR {
        const MantissaSplit<V> split(normal);
        return combine(exponentOf(split.n()), split.logOfMantissa(split.scaled(normal) - V(1)));
    };
    if (hn::AllTrue(typename V::Tag(), hn::And(x > V(0x1p-126), x < V(kInfinity))))
        return ofNormal(x, [](V n) HWY_ATTR { return n; });
    const auto subnormal = x < V(0x1p-126);
    const V result =
        ofNormal(select(subnormal, x * V(0x1p24), x), [&](V n) HWY_ATTR { return n - select(subnormal, V(24), V(0)); });
    return withLogarithmsLimits(result, x, V(0));
}

template <int kBits> HWY_INLINE Vec<float, kBits> log(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    return logarithmOf(x, [](V n, V ofMantissa) HWY_ATTR { return naturalLogarithm(n, ofMantissa); });
}

// These are less precise on the GPU.
template <class V> HWY_INLINE V quickQuotient(V a, V b) { return a / b; }
template <class V> HWY_INLINE V quickDivide(V a, V b) { return a / b; }
template <class V> HWY_INLINE V quickLog(V x) { return log(x); }

#include "infiniop/devices/math-device.h"

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
