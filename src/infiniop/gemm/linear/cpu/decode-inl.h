// From a strip's planes to vectors whose lanes are columns.
#if defined(INFINI_LINEAR_DECODE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_LINEAR_DECODE_INL_H
#undef INFINI_LINEAR_DECODE_INL_H
#else
#define INFINI_LINEAR_DECODE_INL_H
#endif

#include "infiniop/devices/cpu/panel-inl.h"
#include "infiniop/gemm/linear/cpu/kernels.h"

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE::strips {

using namespace linear;
using V = Vec<float>;
using IntTag = hn::ScalableTag<int32_t>;
using Ints = hn::Vec<IntTag>;

HWY_INLINE Ints masked(Ints x, uint32_t mask) { return hn::And(x, hn::Set(IntTag(), static_cast<int32_t>(mask))); }
HWY_INLINE V floatsOf(Ints x) { return hn::ConvertTo(V::Tag(), x); }
HWY_INLINE V withBits(Ints x) { return hn::BitCast(V::Tag(), x); }
template <class Byte> HWY_INLINE Ints loadBytes(const Byte *bytes) {
    return hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<Byte, IntTag>(), bytes));
}

// Moves bit kFrom to bit kTo. What enters from the top is the sign.
template <int kFrom, int kTo> HWY_INLINE Ints moved(Ints x) {
    if constexpr (kFrom == kTo) {
        return x;
    } else if constexpr (kFrom < kTo) {
        return hn::ShiftLeft<kTo - kFrom>(x);
    } else {
        return hn::ShiftRight<kFrom - kTo>(x);
    }
}

template <int kShift, int kBits> HWY_INLINE Ints signedField(Ints word) {
    return hn::ShiftRight<32 - kBits>(moved<kShift, 32 - kBits>(word));
}

// Of the byte at kShift, as if it had no NaN. Read as a normal number, a subnormal is half of itself and 2^-6.
template <int kShift> HWY_INLINE V valueOfF8(Ints word) {
    const V normal = withBits(hn::Add(masked(moved<kShift, 20>(word), 0x07F00000), hn::Set(IntTag(), 120 << 23)));
    const V magnitude = quickMin(normal, fma(normal, V(2), V(-0x1p-6F)));
    return hn::CopySignToAbs(magnitude.raw, withBits(moved<kShift, 24>(word)).raw);
}

inline constexpr int8_t kDoubledF4[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

// The value of each field of up to 6 bits, whatever the bits above it.
template <Code kCode> struct ValueTable {
    constexpr ValueTable() {
        constexpr int kCentre = kCode == Code::kF4 ? 8 : centreOf(kCode);
        for (int i = 0; i < 64; ++i) {
            const int field = i % (2 * kCentre);
            floats[i] = kCode == Code::kF4 ? static_cast<float>(kDoubledF4[field]) / 2
                                           : static_cast<float>((field ^ kCentre) - kCentre);
            halves[i] = static_cast<uint16_t>(std::bit_cast<uint32_t>(floats[i]) >> 16);
        }
    }
    alignas(64) float floats[64] = {};
    alignas(64) uint16_t halves[64] = {};
};
template <Code kCode> inline constexpr ValueTable<kCode> kValues;

// The codes of one unit, in a vector's worth of columns.
template <Code kCode> class UnitCodes {
public:
    static constexpr int kBits = lowBitsOf(kCode), kHighBits = highBitsOf(kCode);
    static constexpr int kLines = kUnit * kBits / 32;

    UnitCodes() = default;
    HWY_INLINE UnitCodes(const Strip &strip, int64_t unit, int column)
        : low_(reinterpret_cast<const int32_t *>(strip.lowBits) + unit * kLines * kStripColumns + column) {
        if constexpr (kHighBits > 0) {
            constexpr int kUnitsPerWord = 32 / kHighBits / kUnit;
            const auto *line = reinterpret_cast<const int32_t *>(strip.highBits) + unit / kUnitsPerWord * kStripColumns;
            high_ = hn::LoadU(IntTag(), line + column);
            if constexpr (kUnitsPerWord > 1) high_ = hn::ShiftRightSame(high_, static_cast<int>(unit & 1) * kUnit / 2);
        }
    }

    template <int kIndex> HWY_INLINE V value() const {
        constexpr int kShift = shiftOfField(kIndex % (32 / kBits), kBits);
        const Ints word = wordOf<kIndex>();
        if constexpr (kCode == Code::kF8) {
            return valueOfF8<kShift>(word);
#if HWY_TARGET == HWY_AVX3
        } else if constexpr (kBits == 8) {
            // One instruction puts the byte into the mantissa of a power of two, where it counts ones.
            constexpr int kPlace = kShift % 16, kAndThenXor = 0x6A;
            constexpr float kBias = (1 << (23 - kPlace)) + 128;
            const Ints mask = hn::Set(IntTag(), 255 << kPlace), bias = hn::Set(IntTag(), std::bit_cast<int32_t>(kBias));
            const Ints bytes = moved<kShift, kPlace>(word);
            return withBits({_mm512_ternarylogic_epi32(bytes.raw, mask.raw, bias.raw, kAndThenXor)}) - V(kBias);
#endif
        } else if constexpr (kHighBits > 0) {
            const Ints high = signedField<shiftOfField(kIndex, kHighBits), kHighBits>(high_);
            return floatsOf(hn::Or(hn::ShiftLeft<4>(high), masked(moved<kShift, 0>(word), 15)));
#if HWY_TARGET == HWY_AVX3
        } else if constexpr (kBits == 4) {
            return {{_mm512_permutexvar_ps(moved<kShift, 0>(word).raw, _mm512_load_ps(kValues<kCode>.floats))}};
#endif
        } else if constexpr (kCode == Code::kF4) {
            const auto table = hn::LoadDup128(hn::ScalableTag<int8_t>(), kDoubledF4);
            return floatsOf(hn::TableLookupBytes(table, masked(moved<kShift, 24>(word), 15 << 24))) * V(0x1p-25F);
        } else {
            return floatsOf(signedField<kShift, kBits>(word));
        }
    }

#if HWY_TARGET == HWY_AVX3
    // The values kIndex and kIndex + 1 in BF16, which holds them exactly.
    template <int kIndex> HWY_INLINE V pair() const {
        if constexpr (kBits == 8) {
            const __m512i even = _mm512_srli_epi32(_mm512_castps_si512(value<kIndex>().raw.raw), 16);
            return withBits({_mm512_or_si512(even, _mm512_castps_si512(value<kIndex + 1>().raw.raw))});
        } else {
            __m512i fields = moved<shiftOfField(kIndex % 8, 4), 0>(wordOf<kIndex>()).raw;
            if constexpr (kHighBits > 0) {
                constexpr int kFirstChooses = 0xCA;
                const __m512i high = moved<shiftOfField(kIndex, kHighBits), 4>(high_).raw;
                fields = _mm512_ternarylogic_epi32(_mm512_set1_epi16(15), fields, high, kFirstChooses);
            }
            const __m512i table = _mm512_load_si512(kValues<kCode>.halves);
            if constexpr (kHighBits < 2) return withBits({_mm512_permutexvar_epi16(fields, table)});
            return withBits({_mm512_permutex2var_epi16(table, fields, _mm512_load_si512(kValues<kCode>.halves + 32))});
        }
    }
#endif

private:
    template <int kIndex> HWY_INLINE Ints wordOf() const {
        return hn::LoadU(IntTag(), low_ + kIndex / (32 / kBits) * kStripColumns);
    }

    const int32_t *low_;
    Ints high_;
};

// The scale and the offset of each run of a chunk.
struct ChunkScales {
    HWY_ALIGN float scales[kChunk / kUnit][kStripColumns];
    HWY_ALIGN float offsets[kChunk / kUnit][kStripColumns];
};

template <Scale kScale> HWY_INLINE V loadScales(const void *scales, int64_t at, V superScale) {
    const V nan(std::numeric_limits<float>::quiet_NaN());
    if constexpr (kScale == Scale::kF16) {
        return loadVec<V>(static_cast<const F16 *>(scales) + at);
    } else if constexpr (kScale == Scale::kBF16) {
        return loadVec<V>(static_cast<const BF16 *>(scales) + at);
    } else if constexpr (kScale == Scale::kF32) {
        return loadVec<V>(static_cast<const float *>(scales) + at);
    } else if constexpr (kScale == Scale::kTwoLevel) {
        return floatsOf(loadBytes(static_cast<const int8_t *>(scales) + at)) * superScale;
    } else if constexpr (kScale == Scale::kF8) {
        const Ints bytes = loadBytes(static_cast<const uint8_t *>(scales) + at);
        return select(floatsOf(masked(bytes, 127)) == V(127), nan, valueOfF8<0>(bytes));
    } else {
        const Ints bytes = loadBytes(static_cast<const uint8_t *>(scales) + at);
        return select(floatsOf(bytes) == V(255), nan,
                      withBits(hn::Max(hn::ShiftLeft<23>(bytes), hn::Set(IntTag(), 1 << 22))));
    }
}

// Of a plane, the lines that come a few chunks after these. The hardware loses so many slow streams.
HWY_INLINE void prefetchLater(const void *plane, int64_t elementBytes, int64_t first, int64_t lines) {
    constexpr int64_t kChunksAhead = 2;
    const int64_t bytes = kStripColumns * elementBytes;
    prefetchSpan(static_cast<const char *>(plane) + (first + kChunksAhead * lines) * bytes, lines * bytes);
}

template <Scale kScale>
HWY_INLINE void decodeScales(ChunkScales &chunk, const Strip &strip, int64_t first, int64_t end) {
    const Layout &layout = strip.layout;
    const Offset kind = layout.offset;
    const V centre(centreOf(layout.code));
    const void *scales = strip.scales;
    const auto *offsets = static_cast<const uint8_t *>(strip.offsets);
    const int64_t run = strip.run, groupSize = layout.groupSize, firstGroup = first / groupSize;
    const int64_t superLine = first / kSuperGroup;
    int64_t group = 0;
#pragma GCC unroll 1
    for (int column = 0; column < kStripColumns; column += V::kLanes) {
        const auto ofSuperGroup = [&](const void *plane, bool exists) HWY_ATTR {
            return exists ? loadVec<V>(static_cast<const F16 *>(plane) + superLine * kStripColumns + column) : V(0);
        };
        const V superScale = ofSuperGroup(strip.superScales, kScale == Scale::kTwoLevel);
        const V superMinimum = ofSuperGroup(strip.superMinima, kind == Offset::kMinimum);
        group = firstGroup;
        for (int64_t r = 0, slot = first, groupEnd = (group + 1) * groupSize; slot < end; ++r, slot += run) {
            if (slot == groupEnd) {
                ++group;
                groupEnd += groupSize;
            }
            const V scale = loadScales<kScale>(scales, group * kStripColumns + column, superScale);
            storeVec(scale, chunk.scales[r] + column);
            if (kind == Offset::kNone) continue;
            const V stored = floatsOf(loadBytes(offsets + group * kStripColumns + column));
            storeVec(kind == Offset::kZeroPoint ? (stored - centre) * scale : stored * superMinimum - centre * scale,
                     chunk.offsets[r] + column);
        }
    }
    const int64_t groups = group + 1 - firstGroup;
    prefetchLater(scales, kScale > Scale::kF32 ? 1 : (kScale == Scale::kF32 ? 4 : 2), firstGroup, groups);
    if (kind != Offset::kNone) prefetchLater(offsets, 1, firstGroup, groups);
    if (kScale == Scale::kTwoLevel) prefetchLater(strip.superScales, sizeof(F16), superLine, 1);
    if (kind == Offset::kMinimum) prefetchLater(strip.superMinima, sizeof(F16), superLine, 1);
}

// For the slots [first, end) of one chunk. The offsets are for signed codes.
HWY_NOINLINE inline void decodeScales(ChunkScales &chunk, const Strip &strip, int64_t first, int64_t end) {
    switch (strip.layout.scale) {
    case Scale::kF16: return decodeScales<Scale::kF16>(chunk, strip, first, end);
    case Scale::kBF16: return decodeScales<Scale::kBF16>(chunk, strip, first, end);
    case Scale::kF32: return decodeScales<Scale::kF32>(chunk, strip, first, end);
    case Scale::kF8: return decodeScales<Scale::kF8>(chunk, strip, first, end);
    case Scale::kE8M0: return decodeScales<Scale::kE8M0>(chunk, strip, first, end);
    case Scale::kTwoLevel: return decodeScales<Scale::kTwoLevel>(chunk, strip, first, end);
    }
}

} // namespace infini::cpu::HWY_NAMESPACE::strips
HWY_AFTER_NAMESPACE();

#endif
