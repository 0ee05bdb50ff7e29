// Vec: the value type of formulas on the CPU. Like every -inl.h file, this is read once for each SIMD target.
#if defined(INFINI_CPU_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_VECTOR_INL_H
#undef INFINI_CPU_VECTOR_INL_H
#else
#define INFINI_CPU_VECTOR_INL_H
#endif

#include "common/cpu/element.h"
#include "common/formula_support.h"

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr bool kHas32Registers = !HWY_ARCH_X86 || HWY_TARGET == HWY_AVX3;

// A register of T, on its way to a result with kBits significant bits.
template <class T, int kBits = kPrecisionOf<T>> struct Vec {
    using Lane = T;
    using Tag = hn::ScalableTag<T>;
    static constexpr int kLanes = static_cast<int>(hn::MaxLanes(Tag()));
    static constexpr int kResultBits = kBits;

#if HWY_ARCH_X86
    Vec() = default;
#else // Highway's NEON vectors have a constructor that does nothing, so {} would not make them zero.
    HWY_INLINE Vec() : raw(hn::Zero(Tag())) {}
#endif
    HWY_INLINE Vec(hn::Vec<Tag> raw) : raw(raw) {} // NOLINT(google-explicit-constructor): wraps Highway's results
    template <class Scalar, std::enable_if_t<std::is_arithmetic_v<Scalar>, int> = 0>
    HWY_INLINE explicit Vec(Scalar value) : raw(hn::Set(Tag(), static_cast<T>(value))) {}

    hn::Vec<Tag> raw;
};

// The vector that elements of type T are computed in.
template <class T> using VecFor = Vec<Wide<T>, kPrecisionOf<T>>;

template <class V> inline constexpr int kResultBits = V::kResultBits;
template <class V> inline constexpr int kLaneBits = 8 * sizeof(typename V::Lane);
template <class V> inline constexpr bool kHasIntegerLanes = std::is_integral_v<typename V::Lane>;

#define INFINI_ARITHMETIC(name, function)                                                                              \
    template <class T, int kBits> HWY_INLINE Vec<T, kBits> name(Vec<T, kBits> a, Vec<T, kBits> b) {                    \
        return hn::function(a.raw, b.raw);                                                                             \
    }
INFINI_ARITHMETIC(operator+, Add)
INFINI_ARITHMETIC(operator-, Sub)
INFINI_ARITHMETIC(operator*, Mul)
INFINI_ARITHMETIC(operator/, Div)
INFINI_ARITHMETIC(operator&, And)
INFINI_ARITHMETIC(operator|, Or)
INFINI_ARITHMETIC(operator^, Xor)
INFINI_ARITHMETIC(operator<<, Shl)
// As precise as the result needs, for a normal divisor below 2^126. Division is cheap here, so it is exact.
INFINI_ARITHMETIC(quotient, Div)
// If an operand is NaN the result is either operand.
INFINI_ARITHMETIC(quickMax, Max)
INFINI_ARITHMETIC(quickMin, Min)
INFINI_ARITHMETIC(copysign, CopySign)
#undef INFINI_ARITHMETIC

template <class T, int kBits> HWY_INLINE auto operator<(Vec<T, kBits> a, Vec<T, kBits> b) {
    return hn::Lt(a.raw, b.raw);
}
template <class T, int kBits> HWY_INLINE auto operator==(Vec<T, kBits> a, Vec<T, kBits> b) {
    return hn::Eq(a.raw, b.raw);
}
template <class T, int kBits> HWY_INLINE auto operator>(Vec<T, kBits> a, Vec<T, kBits> b) {
    return hn::Gt(a.raw, b.raw);
}

template <class T, int kBits> HWY_INLINE Vec<T, kBits> operator-(Vec<T, kBits> x) { return hn::Neg(x.raw); }
template <class T, int kBits> HWY_INLINE Vec<T, kBits> abs(Vec<T, kBits> x) { return hn::Abs(x.raw); }
template <class T, int kBits> HWY_INLINE Vec<T, kBits> sqrt(Vec<T, kBits> x) { return hn::Sqrt(x.raw); }
template <class T, int kBits> HWY_INLINE Vec<T, kBits> floor(Vec<T, kBits> x) { return hn::Floor(x.raw); }

// a * b + c, with one rounding where the target can.
template <class T, int kBits> HWY_INLINE Vec<T, kBits> fma(Vec<T, kBits> a, Vec<T, kBits> b, Vec<T, kBits> c) {
    return hn::MulAdd(a.raw, b.raw, c.raw);
}

template <class Mask, class T, int kBits>
HWY_INLINE Vec<T, kBits> select(Mask condition, Vec<T, kBits> yes, Vec<T, kBits> no) {
    return hn::IfThenElse(condition, yes.raw, no.raw);
}

// Whether a comparison holds in some lane, so that a formula can pass over work that none needs.
template <class V, class Mask> HWY_INLINE bool anyLane(Mask condition) {
    return !hn::AllFalse(typename V::Tag(), condition);
}

// For what has no vector instruction.
template <class V, class Function> HWY_INLINE V laneByLane(V a, V b, const Function &function) {
    const typename V::Tag tag;
    HWY_ALIGN typename V::Lane lanes[2][V::kLanes];
    hn::Store(a.raw, tag, lanes[0]);
    hn::Store(b.raw, tag, lanes[1]);
    for (int i = 0; i < V::kLanes; ++i) lanes[0][i] = function(lanes[0][i], lanes[1][i]);
    return hn::Load(tag, lanes[0]);
}

// As for scalars, no lane may divide by 0 or overflow.
template <class T, int kBits>
requires std::is_integral_v<T> HWY_INLINE Vec<T, kBits>
operator/(Vec<T, kBits> a, Vec<T, kBits> b) {
    return laneByLane(a, b, [](T x, T y) { return x / y; });
}

// For counts below the width of a lane.
template <class T, int kBits> HWY_INLINE Vec<T, kBits> operator>>(Vec<T, kBits> x, Vec<T, kBits> count) {
    if constexpr (sizeof(T) == 1) { // Bytes can only all be shifted alike.
        const auto has = [&](T bit) HWY_ATTR { return hn::TestBit(count.raw, Vec<T, kBits>(bit).raw); };
        x = hn::IfThenElse(has(4), hn::ShiftRight<4>(x.raw), x.raw);
        x = hn::IfThenElse(has(2), hn::ShiftRight<2>(x.raw), x.raw);
        return hn::IfThenElse(has(1), hn::ShiftRight<1>(x.raw), x.raw);
    } else {
        return hn::Shr(x.raw, count.raw);
    }
}

// Across the lanes; every lane receives the result.
template <class V> HWY_INLINE V sumOfLanes(V x) { return hn::SumOfLanes(typename V::Tag(), x.raw); }
template <class V> HWY_INLINE V maxOfLanes(V x) { return hn::MaxOfLanes(typename V::Tag(), x.raw); }
template <class V> HWY_INLINE typename V::Lane firstLane(V x) { return hn::GetLane(x.raw); }

// The sum of a register's 16-byte parts.
template <class Tag> HWY_INLINE auto foldedTo128(Tag /*tag*/, hn::Vec<Tag> x) {
    if constexpr (sizeof(x) == 16) {
        return x;
    } else {
        const hn::Half<Tag> half;
        return foldedTo128(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)));
    }
}

// Writes the sum of each vector's lanes, for little more than the price of one such sum.
HWY_INLINE void storeFourSums(const Vec<float> (&x)[4], float *sums) {
    const Vec<float>::Tag floats;
    const hn::Repartition<double, Vec<float>::Tag> pairs;
    const auto merged = [&](auto tag, auto a, auto b) HWY_ATTR {
        const auto first = hn::BitCast(tag, a);
        const auto second = hn::BitCast(tag, b);
        return hn::Add(hn::BitCast(floats, hn::InterleaveLower(tag, first, second)),
                       hn::BitCast(floats, hn::InterleaveUpper(tag, first, second)));
    };
    const auto all = merged(pairs, merged(floats, x[0].raw, x[1].raw), merged(floats, x[2].raw, x[3].raw));
    hn::StoreU(foldedTo128(floats, all), hn::Full128<float>(), sums);
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
