// Between F8 and vectors of F32.
#if defined(INFINI_QUANTIZE_F8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_QUANTIZE_F8_INL_H
#undef INFINI_QUANTIZE_F8_INL_H
#else
#define INFINI_QUANTIZE_F8_INL_H
#endif

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE::f8 {

using Floats = Vec<float>;
using Int16s = hn::ScalableTag<int16_t>;
using Int32s = hn::ScalableTag<int32_t>;
inline constexpr int kBlock = Block<Floats>::kSize;

// In an F16, a code's exponent and mantissa stand for its value divided by this, subnormals included.
inline constexpr float kShortfall = 256;

HWY_INLINE hn::Vec<Int16s> loadSignExtended(const int8_t *codes) {
    return hn::PromoteTo(Int16s(), hn::LoadU(hn::Rebind<int8_t, Int16s>(), codes));
}

// The values divided by kShortfall.
HWY_INLINE Block<Floats> loadReduced(const int8_t *codes) {
    const auto shifted = hn::ShiftLeft<7>(loadSignExtended(codes));
    // Bit 14 is a copy of the sign, which the Xor clears. Only in a NaN does a carry flip it, and then it ends up set.
    const auto carried = hn::And(hn::Add(shifted, hn::Set(Int16s(), 0x80)), hn::Set(Int16s(), 0x4000));
    HWY_ALIGN F16 reduced[kBlock];
    hn::Store(hn::BitCast(hn::RebindToUnsigned<Int16s>(), hn::Xor(shifted, carried)), hn::RebindToUnsigned<Int16s>(),
              &reduced->bits);
    return Whole<Floats>{0}.load(reduced);
}

// As encodeF8(). Added to 2^20 times its binade's start, a magnitude is rounded to a count of that binade's units.
HWY_INLINE hn::Vec<Int32s> encode(Floats x) {
    constexpr int kLeastExponent = 127 - 6;
    const auto number = [](int32_t value) HWY_ATTR { return hn::Set(Int32s(), value); };
    const auto bitsOf = [](Floats value) HWY_ATTR { return hn::BitCast(Int32s(), value.raw); };
    const Floats magnitude = quickMin(abs(x), Floats(448));
    const auto binade = hn::Max(hn::And(bitsOf(magnitude), number(0x7F800000)), number(kLeastExponent << 23));
    const auto big = hn::Add(binade, number(20 << 23));
    const auto units = hn::Sub(bitsOf(magnitude + Floats(hn::BitCast(Floats::Tag(), big))), big);
    const auto finite = hn::Add(units, hn::Sub(hn::ShiftRight<20>(binade), number(8 * kLeastExponent)));
    const auto code = hn::IfThenElse(hn::Gt(bitsOf(abs(x)), number(0x7F800000)), number(0x7F), finite);
    return hn::Or(code, hn::And(hn::ShiftRight<31>(bitsOf(x)), number(-0x80)));
}

// Calls convert(to, from) on whole blocks. The last few elements go through buffers.
template <class To, class From, class Convert>
HWY_INLINE void convertInBlocks(To *to, const From *from, int64_t count, const Convert &convert) {
    int64_t done = 0;
    for (; done + kBlock <= count; done += kBlock) convert(to + done, from + done);
    if (done == count) return;
    From rest[kBlock] = {};
    To converted[kBlock];
    std::copy(from + done, from + count, rest);
    convert(converted, rest);
    std::copy_n(converted, count - done, to + done);
}

HWY_INLINE void decodeSpan(float *values, const int8_t *codes, int64_t count) {
    convertInBlocks(values, codes, count, [](float *to, const int8_t *from) HWY_ATTR {
        Whole<Floats>{0}.store(map([](Floats x) HWY_ATTR { return x * Floats(kShortfall); }, loadReduced(from)), to);
    });
}

} // namespace infini::cpu::HWY_NAMESPACE::f8
HWY_AFTER_NAMESPACE();

#endif
