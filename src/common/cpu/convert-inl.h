// Loads that widen and stores that round, for every element type.
#if defined(INFINI_CPU_CONVERT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_CONVERT_INL_H
#undef INFINI_CPU_CONVERT_INL_H
#else
#define INFINI_CPU_CONVERT_INL_H
#endif

#include "common/cpu/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

namespace halves {

// Highway 1.0 truncates to BF16, and mishandles F16 infinities where the CPU lacks F16C.
inline constexpr bool kHardwareF16 = !HWY_ARCH_X86 || HWY_TARGET <= HWY_AVX2;

using Floats = hn::ScalableTag<float>;
using Words = hn::ScalableTag<uint32_t>;
using Halves = hn::Rebind<uint16_t, Floats>;
using Packed = hn::ScalableTag<uint16_t>;

HWY_INLINE hn::Vec<Words> word(uint32_t value) { return hn::Set(Words(), value); }
HWY_INLINE hn::Vec<Words> bitsOf(hn::Vec<Floats> x) { return hn::BitCast(Words(), x); }
HWY_INLINE hn::Vec<Floats> floatOf(hn::Vec<Words> bits) { return hn::BitCast(Floats(), bits); }

HWY_INLINE hn::Vec<Floats> widen(const BF16 *source) {
#if HWY_TARGET == HWY_AVX2
    // One shuffle, where widening and shifting take three operations on the same busy ports.
    const __m256i both = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i *>(source)));
    const __m256i spread = _mm256_setr_epi16(-1, 0x0100, -1, 0x0302, -1, 0x0504, -1, 0x0706, -1, 0x0908, -1, 0x0B0A, -1,
                                             0x0D0C, -1, 0x0F0E);
    return floatOf({_mm256_shuffle_epi8(both, spread)});
#elif HWY_TARGET == HWY_AVX3
    const __m512i low = _mm512_castsi256_si512(_mm256_loadu_si256(reinterpret_cast<const __m256i *>(source)));
    return floatOf({_mm512_maskz_permutexvar_epi16(0xAAAAAAAA, hn::ShiftLeft<16>(hn::Iota(Words(), 0)).raw, low)});
#else
    return floatOf(hn::ShiftLeft<16>(hn::PromoteTo(Words(), hn::LoadU(Halves(), &source->bits))));
#endif
}

HWY_INLINE hn::Vec<Floats> widen(const F16 *source) {
    const auto packed = hn::LoadU(Halves(), &source->bits);
    if constexpr (kHardwareF16) {
        return hn::PromoteTo(Floats(), hn::BitCast(hn::Rebind<hwy::float16_t, Floats>(), packed));
    } else {
        const auto bits = hn::ShiftLeft<16>(hn::PromoteTo(Words(), packed));
        const auto magnitude = floatOf(hn::ShiftRight<3>(hn::And(bits, word(0x7FFF0000))));
        const auto rebiased = hn::Mul(magnitude, hn::Set(Floats(), 0x1p112F));
        const auto special =
            hn::IfThenElseZero(hn::Ge(rebiased, hn::Set(Floats(), 65536.0F)), floatOf(word(0x7F800000)));
        return hn::CopySignToAbs(hn::Or(rebiased, special), floatOf(bits));
    }
}

// The 16 bits of the rounded value, in the high half of each word. A NaN becomes all ones, which is a NaN too.
HWY_INLINE hn::Vec<Words> roundToBF16(hn::Vec<Floats> x) {
    const auto bits = bitsOf(x);
#if HWY_TARGET == HWY_AVX3
    const __mmask16 numbers = _mm512_cmp_ps_mask(x.raw, x.raw, _CMP_ORD_Q);
    const __mmask16 odd = _mm512_mask_test_epi32_mask(numbers, bits.raw, word(0x10000).raw);
    const __m512i tiesDown = _mm512_mask_add_epi32(word(~0U).raw, numbers, bits.raw, word(0x7FFF).raw);
    return {_mm512_mask_sub_epi32(tiesDown, odd, tiesDown, word(~0U).raw)};
#else
    const auto minusOneIfEven = hn::VecFromMask(Words(), hn::Eq(hn::And(bits, word(0x10000)), word(0)));
    const auto rounded = hn::Add(hn::Add(bits, word(0x8000)), minusOneIfEven);
    return hn::Or(rounded, hn::VecFromMask(Words(), hn::RebindMask(Words(), hn::IsNaN(x))));
#endif
}

// The 16 bits of the rounded value, in the low half of each word.
HWY_INLINE hn::Vec<Words> roundToF16(hn::Vec<Floats> x) {
    const auto magnitude = hn::Abs(x);
    const auto bits = bitsOf(magnitude);
    const auto odd = hn::And(hn::ShiftRight<13>(bits), word(1));
    const auto normal = hn::ShiftRight<13>(hn::Add(hn::Add(bits, word(0xFFF - (112U << 23))), odd));
    // Adding 0.5 moves a subnormal's last bit to the float's last bit, and rounds it there.
    const auto subnormal = hn::Sub(bitsOf(hn::Add(magnitude, hn::Set(Floats(), 0.5F))), word(0x3F000000));
    auto result = hn::IfThenElse(hn::Lt(bits, word(0x38800000)), subnormal, hn::Min(normal, word(0x7C00)));
    result = hn::IfThenElse(hn::RebindMask(Words(), hn::IsNaN(x)), word(0x7E00), result);
    return hn::Or(result, hn::And(hn::ShiftRight<16>(bitsOf(x)), word(0x8000)));
}

// The low halves of the words of two vectors, in order.
HWY_INLINE hn::Vec<Packed> pack(hn::Vec<Words> first, hn::Vec<Words> second) {
#if HWY_TARGET == HWY_AVX2
    return {_mm256_permute4x64_epi64(_mm256_packus_epi32(first.raw, second.raw), 0xD8)};
#else
    return hn::ConcatEven(Packed(), hn::BitCast(Packed(), second), hn::BitCast(Packed(), first));
#endif
}

HWY_INLINE hn::Vec<Packed> packHighHalves(hn::Vec<Words> first, hn::Vec<Words> second) {
#if HWY_TARGET == HWY_AVX2
    return pack(hn::ShiftRight<16>(first), hn::ShiftRight<16>(second));
#else
    return hn::ConcatOdd(Packed(), hn::BitCast(Packed(), second), hn::BitCast(Packed(), first));
#endif
}

template <class T> HWY_INLINE hn::Vec<Packed> narrow(hn::Vec<Floats> first, hn::Vec<Floats> second) {
    if constexpr (std::is_same_v<T, BF16>) {
        return packHighHalves(roundToBF16(first), roundToBF16(second));
    } else if constexpr (kHardwareF16) {
        const hn::Rebind<hwy::float16_t, Floats> f16;
        return hn::Combine(Packed(), hn::BitCast(Halves(), hn::DemoteTo(f16, second)),
                           hn::BitCast(Halves(), hn::DemoteTo(f16, first)));
    } else {
        return pack(roundToF16(first), roundToF16(second));
    }
}

} // namespace halves

template <class V, class T> HWY_INLINE V loadVec(const T *source) {
    if constexpr (kIsHalf<T>) {
        return halves::widen(source);
    } else {
        return hn::LoadU(typename V::Tag(), source);
    }
}

template <class V> HWY_INLINE void storeVec(V x, typename V::Lane *destination) {
    hn::StoreU(x.raw, typename V::Tag(), destination);
}

// Writes around the cache, to an address that is aligned to the vector.
template <class Tag> HWY_INLINE void streamRaw(hn::Vec<Tag> x, Tag /*tag*/, hn::TFromD<Tag> *destination) {
    const hn::Repartition<uint8_t, Tag> bytes;
    hn::Stream(hn::BitCast(bytes, x), bytes, reinterpret_cast<uint8_t *>(destination));
}

// Stores two consecutive vectors, which is one whole register of a 16-bit type.
template <class T, class V> HWY_INLINE void storePair(V first, V second, T *destination, bool stream = false) {
    const auto put = [stream](auto x, auto tag, auto *to)
                         HWY_ATTR { stream ? streamRaw(x, tag, to) : hn::StoreU(x, tag, to); };
    if constexpr (kIsHalf<T>) {
        put(halves::narrow<T>(first.raw, second.raw), halves::Packed(), &destination->bits);
    } else {
        put(first.raw, typename V::Tag(), destination);
        put(second.raw, typename V::Tag(), destination + V::kLanes);
    }
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
