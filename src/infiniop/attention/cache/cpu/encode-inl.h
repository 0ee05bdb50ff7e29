// Rounds F32 to F8.
#if defined(INFINI_CACHE_ENCODE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CACHE_ENCODE_INL_H
#undef INFINI_CACHE_ENCODE_INL_H
#else
#define INFINI_CACHE_ENCODE_INL_H
#endif

#include "common/cpu/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

// As encodeF8() of each quotient.
HWY_INLINE void encodeLine(uint8_t *codes, const float *values, int count, float scale) {
    using V = Vec<float>;
    using Integers = hn::ScalableTag<int32_t>;
    using Bytes = hn::Rebind<uint8_t, Integers>;
    const auto integer = [](int32_t value) HWY_ATTR { return hn::Set(Integers(), value); };
    const auto bitsOf = [](V x) HWY_ATTR { return hn::BitCast(Integers(), x.raw); };
    int i = 0;
    for (; i + V::kLanes <= count; i += V::kLanes) {
        const V x = loadVec<V>(values + i) / V(scale);
        const auto bits = bitsOf(abs(x));
        const auto odd = hn::And(hn::ShiftRight<20>(bits), integer(1));
        const auto normal =
            hn::Min(hn::ShiftRight<20>(hn::Add(hn::Add(bits, integer(0x7FFFF - (120 << 23))), odd)), integer(0x7E));
        auto code = hn::IfThenElse(hn::Lt(bits, integer(121 << 23)), hn::And(bitsOf(abs(x) + V(0x1p14F)), integer(0xF)),
                                   normal);
        code = hn::IfThenElse(hn::Gt(bits, integer(0x7F800000)), integer(0x7F), code);
        hn::StoreU(hn::DemoteTo(Bytes(), hn::Or(code, hn::And(hn::ShiftRight<24>(bitsOf(x)), integer(0x80)))), Bytes(),
                   codes + i);
    }
    for (; i < count; ++i) codes[i] = static_cast<uint8_t>(encodeF8(values[i] / scale));
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
