// Lets loadVec, and so the blocks of span-inl.h, read F8.
#if defined(INFINI_ATTENTION_F8_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_ATTENTION_F8_INL_H
#undef INFINI_ATTENTION_F8_INL_H
#else
#define INFINI_ATTENTION_F8_INL_H
#endif

#include "common/cpu/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

struct E4M3 {
    int8_t bits;
};

// As decodeF8(). Moved into an F16, a code's exponent and mantissa give 2^-8 of its value, subnormals included.
template <class V> HWY_INLINE V loadVec(const E4M3 *source) {
    const hn::Rebind<int16_t, halves::Floats> shorts;
    const auto codes = hn::PromoteTo(shorts, hn::LoadU(hn::Rebind<int8_t, halves::Floats>(), &source->bits));
    const auto constant = [](uint16_t bits) HWY_ATTR { return hn::Set(halves::Halves(), bits); };
    const auto bits = hn::And(hn::BitCast(halves::Halves(), hn::ShiftLeft<7>(codes)), constant(0xBF80));
    const auto carryOfNan = hn::And(hn::Add(bits, constant(0x80)), constant(0x4000));
    HWY_ALIGN F16 scaled[V::kLanes];
    hn::StoreU(hn::Or(bits, carryOfNan), halves::Halves(), &scaled->bits);
    return V(halves::widen(scaled)) * V(256);
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
