// The rest of the functions that CUDA gives formulas on the GPU, where SLEEF has none, or a slow one, or one that
// overflows before its result does.
#if defined(INFINI_CPU_SPECIAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_SPECIAL_INL_H
#undef INFINI_CPU_SPECIAL_INL_H
#else
#define INFINI_CPU_SPECIAL_INL_H
#endif

#include "infiniop/devices/cpu/math-inl.h"

#include <cmath>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

template <class T, int kBits> HWY_INLINE Vec<T, kBits> rint(Vec<T, kBits> x) { return hn::Round(x.raw); }
template <class T, int kBits> HWY_INLINE Vec<T, kBits> ceil(Vec<T, kBits> x) { return hn::Ceil(x.raw); }
template <class T, int kBits> HWY_INLINE Vec<T, kBits> trunc(Vec<T, kBits> x) { return hn::Trunc(x.raw); }

template <int kBits> HWY_INLINE Vec<float, kBits> log10(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    return logarithmOf(x, [](V n, V ofMantissa) HWY_ATTR {
        return fma(n, V(0.30078125), fma(ofMantissa, V(std::numbers::log10e), n * V(2.48745664e-4)));
    });
}

template <int kBits> HWY_INLINE Vec<float, kBits> log1p(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    // The rounded sum only chooses the exponent. The mantissa is made from x itself.
    const MantissaSplit<V> split(V(1) + x);
    const V scaledOne = select(x < V(0x1p64), split.scaled(V(1)), V(0));
    const V result = naturalLogarithm(split.n(), split.logOfMantissa(split.scaled(x) + (scaledOne - V(1))));
    return copysign(withLogarithmsLimits(result, x, V(-1)), x);
}

template <int kBits> HWY_INLINE Vec<double, kBits> log1p(Vec<double, kBits> x) {
    using V = Vec<double, kBits>;
    const auto huge = x > V(1e300);
    return anyLane<V>(huge) ? select(huge, log(x), log1pBelowOverflow(x)) : log1pBelowOverflow(x);
}

template <int kBits> HWY_INLINE Vec<float, kBits> expm1(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    const V bounded = quickMin(quickMax(x, V(-20)), V(89));
    const ExponentSplit<V> split(bounded, -1); // Halved, since 2^n may overflow where the result does not.
    const V half = fma(split.power, split.expm1OfRemainder(bounded), split.power - V(0.5));
    return select(abs(x) > V(0x1p-25), half + half, x);
}

template <class T, int kBits> HWY_INLINE Vec<T, kBits> sinh(Vec<T, kBits> x) {
    using V = Vec<T, kBits>;
    // Far out the result is e^|x| / 2, which is finite for longer than e^|x|.
    const auto far = abs(x) > V(80);
    const V m = expm1(abs(x) * select(far, V(0.5), V(1)));
    return copysign(select(far, m * V(0.5) * m, V(0.5) * (m + m / (m + V(1)))), x);
}

template <class T, int kBits> HWY_INLINE Vec<T, kBits> asinh(Vec<T, kBits> x) {
    using V = Vec<T, kBits>;
    const auto far = abs(x) > V(0x1p60); // The result is ln 2|x|, and the square may overflow.
    const V square = x * x;
    const V excess = select(far, V(0), square / (V(1) + sqrt(V(1) + square)));
    return copysign(log1p(abs(x) + excess) + select(far, V(std::numbers::ln2), V(0)), x);
}

template <class T, int kBits> HWY_INLINE Vec<T, kBits> atanh(Vec<T, kBits> x) {
    using V = Vec<T, kBits>;
    return copysign(V(0.5) * log1p(V(2) * abs(x) / (V(1) - abs(x))), x);
}

template <int kBits> HWY_INLINE Vec<float, kBits> erfc(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    const V a = select(abs(x) > V(11), V(11), abs(x));
    // The exponential would magnify the rounding of a^2, which is recovered from a part of a whose square is exact.
    const V square = a * a;
    const V high = (a + V(0x1p15)) - V(0x1p15);
    const V lost = fma(a - high, a + high, fma(high, high, -square));
    // A minimax fit of the result without its factors t and e^(-a^2), in 1 - t, which is precise near a = 0.
    const V t = V(1) / fma(a, V(0.5), V(1));
    const V rest = polynomial(a * V(0.5) * t, 1, -1.2567544, 0.486352295, 0.213390708, -0.11004892, -0.0534456074,
                              -0.0882402062, 0.116609447, -0.0138173234, -0.0119807916);
    const V tail = fma(-lost, t, t) * rest * expNonPositive(-square);
    return select(x < V(0), V(2) - tail, tail);
}

template <int kBits> HWY_INLINE Vec<float, kBits> erf(Vec<float, kBits> x) {
    using V = Vec<float, kBits>;
    // Minimax fits of erf(a) / a - 1 up to 1, and of ln erfc(a) from there to 4, where the result is 1.
    const V near = fma(x,
                       polynomial(x * x, 0.128379166, -0.37612626, 0.112835854, -0.0268538129, 0.00518832775,
                                  -0.000801019371, 7.85386073e-05),
                       x);
    const V far = V(1) - expNonPositive(polynomial(quickMin(abs(x), V(4)) - V(1), -1.84960568, -2.63895273,
                                                   -0.843290985, -0.0408085622, 0.0087519763, -0.00103910011));
    return select(abs(x) > V(1), copysign(far, x), near);
}

// erfinv(x) / x to the precision of F32, from w = -ln(1 - x^2): minimax fits up to 5, and from there to 36.1.
template <class V> HWY_INLINE V erfinvRatio(V w) {
    const V central = polynomial(w - V(2.5), 1.50140941, 0.24664028, -0.00417738687, -0.00125274179, 0.000218344358,
                                 -4.96342273e-06, -3.46268143e-06, 4.66188482e-07, 2.32307578e-08, -8.7924068e-09);
    if (!anyLane<V>(w > V(5))) return central;
    const V tail = polynomial(sqrt(w) - V(3), 2.83297682, 1.00167561, 0.0094433371, -0.00764793297, 0.00570218498,
                              -0.0035510161, 0.00143396389, -0.000130611748, -0.000230415186, 0.000150326145,
                              -4.4932829e-05, 6.92037975e-06, -4.42343946e-07);
    return select(w > V(5), tail, central);
}

template <class T, int kBits> HWY_INLINE Vec<T, kBits> erfinv(Vec<T, kBits> x) {
    using V = Vec<T, kBits>;
    const V a = abs(x);
    const V product = (V(1) - a) * (V(1) + a);
    V y = a * erfinvRatio(-log(product));
    if constexpr (std::is_same_v<T, double>) {
        // A step of Halley's method triples the digits.
        const V residual = select(a < V(0.5), erf(y) - a, (V(1) - a) - erfc(y));
        const V step = residual * exp(y * y) * V(0.5 / std::numbers::inv_sqrtpi);
        y = y - step / fma(y, step, V(1));
    }
    return copysign(select(a < V(1), y, select(a == V(1), V(kInfinity), V(kNotANumber))), x);
}

// SLEEF's overflows a little before the result does.
template <class T, int kBits> HWY_INLINE Vec<T, kBits> pow(Vec<T, kBits> x, Vec<T, kBits> exponent) {
    using V = Vec<T, kBits>;
    const V result = powBelowOverflow(x, exponent);
    const auto overflows = abs(result) == V(kInfinity);
    if (!anyLane<V>(overflows)) return result;
    return select(overflows, laneByLane(x, exponent, [](T a, T b) { return std::pow(a, b); }), result);
}

// Where the quotient is a number that T holds exactly, a fused multiply-add gives the exact remainder.
template <class T, int kBits> HWY_INLINE Vec<T, kBits> fmod(Vec<T, kBits> a, Vec<T, kBits> b) {
    using V = Vec<T, kBits>;
    const V whole = floor(abs(a / b));
    const V rest = fma(-whole, abs(b), abs(a));
    const auto exact = hn::And(whole < V(int64_t{1} << kPrecisionOf<T>), isNumber(rest));
    if (HWY_NATIVE_FMA == 0 || anyLane<V>(hn::Not(exact)))
        return laneByLane(a, b, [](T x, T y) { return std::fmod(x, y); });
    return copysign(select(rest < V(0), rest + abs(b), rest), a); // The quotient may have been rounded up.
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
