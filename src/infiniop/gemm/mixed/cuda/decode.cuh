// From codes in registers to A operands of the tensor cores.
//
// A lane has the columns 8 c + ownRow() of a panel, for c below 4. With c = 2 p + u, part p is a 16 x 16 operand for
// each step of 16 k. The lane has two pairs of neighbouring k for each column and step: h = 0, and h = 1 eight later.
#pragma once

#include "infiniop/devices/nvidia/cuda/mma.cuh"
#include "infiniop/gemm/mixed/codes-device.h"

namespace infini::mixed {

inline constexpr int kSteps = kChunk / 16;

// Of a warp's two parts, for every 8 rows.
template <int kRows> using Accumulators = Accumulator[2][kRows / 8];

// On pairs of 16-bit values. sm_80 has only the fused form for BF16.
template <class T> INFINI_INLINE U32 pairFma(U32 a, U32 b, U32 c) {
    U32 result;
    if constexpr (kSame<T, F16>) {
        asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    } else {
        asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    }
    return result;
}
inline constexpr U32 kPairSigns = 0x80008000;
template <class T> INFINI_INLINE U32 pairProduct(U32 a, U32 b) { return pairFma<T>(a, b, kPairSigns); }
template <class T> INFINI_INLINE float halfOf(U32 pair, int i) {
    if constexpr (kSame<T, BF16>) return __uint_as_float(i == 0 ? pair << 16 : pair & 0xFFFF0000U);
    return widen(T{U16(pair >> 16 * i)});
}
// As an operand of pairFma(), this costs no instruction.
INFINI_INLINE U32 repeatedHalf(U32 pair, int i) {
    U32 both[2];
    asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2; mov.b32 %0, {low, low}; mov.b32 %1, {high, high}; }"
        : "=r"(both[0]), "=r"(both[1])
        : "r"(pair));
    return both[i];
}
// 2^exponent, twice.
template <class T> constexpr U32 pairOfPower(int exponent) {
    return 0x10001U * (kSame<T, F16> ? (exponent + 15) << 10 : (exponent + 127) << 7);
}

// Unlike __byte_perm, this spreads the sign of a byte whose number has 8 added.
INFINI_INLINE U32 permuteBytes(U32 low, U32 high, U32 selectors) {
    U32 result;
    asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selectors));
    return result;
}

// The bits of `a` where the mask is set, and elsewhere those of `b`. Written in C++, this takes two instructions.
INFINI_INLINE U32 selectBits(U32 mask, U32 a, U32 b) {
    U32 result;
    asm("lop3.b32 %0, %1, %2, %3, 0xE2;" : "=r"(result) : "r"(a), "r"(mask), "r"(b));
    return result;
}

INFINI_INLINE U32 movedBit(U32 word, int from, int to) { return from > to ? word >> (from - to) : word << (to - from); }

// A lane's codes for two steps, s = 0 and 1. The even k of a pair is in the lower half of a word. The low bits are in
// Marlin's order, except that F4 codes that are not repacked have a word for each column.
template <Code kCode> struct Codes {
    static constexpr int kLowBits = lowBitsOf(kCode), kHighBits = highBitsOf(kCode);
    U32 low[kLowBits], high[2];

    // Which word has a pair's bits, and where in each half.
    static constexpr int lowWordOf(int s, int c) { return kLowBits == 4 ? 2 * s + c / 2 : 4 * s + c; }
    static constexpr int lowShiftOf(int c, int h) { return kLowBits == 4 ? 4 * (c % 2 * 2 + h) : 8 * h; }
    static constexpr int highWordOf(int s) { return kHighBits == 2 ? s : 0; }
    static constexpr int highShiftOf(int s, int c, int h) {
        return c % 2 * 8 + kHighBits * (4 * s + c / 2 * 2 + h) % 8;
    }
};

// A source may spread the four F4 codes in half a word, so that the first three lie as a BF16 has their bits, each
// three places lower than the last. That saves a third of the instructions.
constexpr U32 spreadF4(U32 code, int i) {
    return i < 3 ? ((code & 8) << 12 | (code & 7) << 6) >> 3 * i : (code & 3) << 13 | code >> 2 << 10;
}

// Of the lane's columns, in one span.
struct Terms {
    float scales[4], minima[4];
    U32 zeros;     // A byte each
    U32 exponents; // The same, of E8M0 scales.
};

// An F4 is multiplied by a power of two anyway. BF16 has the range to make a scale of up to 1 part of that.
template <class T, class Source>
inline constexpr bool kCanFoldScales = Source::kEncoding.scale == Scale::kE8M0 &&kSame<T, BF16>;

// The values of the codes in a span, less their zero points: exact, and divided by kShrinkage.
template <class T, class Source, bool kMayScale = Source::kIsRepacked> class Decoder {
public:
    static constexpr Code kCode = Source::kEncoding.code;
    static constexpr bool kIsInteger = kCode < Code::kF4, kIsF16 = kSame<T, F16>;
    // F16 adds a code to 1024, whose last place is 1. BF16 has too few bits for that, so it reads the code as a
    // subnormal number, and its largest power of two does not quite undo this.
    static constexpr float kShrinkage = kIsInteger && !kIsF16 ? 64 : 1;
    static constexpr bool kScales = kMayScale && kCanFoldScales<T, Source>;

    INFINI_INLINE explicit Decoder(const Terms &terms) {
        constexpr U32 kUnit = pairOfPower<T>(kIsF16 ? 14 : 126);
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const U32 ofTwo =
                __byte_perm(terms.exponents, 0, 0x4240 + 0x101 * (c % 2)) * 128 + (kUnit - pairOfPower<T>(0));
            units_[c] = kScales ? repeatedHalf(ofTwo, c / 2) : kUnit;
        }
#pragma unroll
        for (int c = 0; c < 4 && kIsInteger; ++c) {
            const U32 pair = __byte_perm(terms.zeros, kIsF16 ? 0xE4 : 0, 0x4040 + 0x101 * c);
            addends_[c][0] = kIsF16 ? pair : pairProduct<T>(pair, pairOfPower<T>(127) | kPairSigns);
            addends_[c][1] = kIsF16 ? pairFma<T>(pair, pairOfPower<T>(0), 0x63806380) : addends_[c][0]; // 960
        }
    }

    INFINI_INLINE U32 pairAt(const Codes<kCode> &codes, int s, int c, int h) const {
        using Own = Codes<kCode>;
        const U32 word = codes.low[Own::lowWordOf(s, c)];
        const int shift = Own::lowShiftOf(c, h);
        if constexpr (kCode == Code::kF8) {
            const U32 extended = permuteBytes(word, 0, 0xA280 + 0x1111 * h);
            return pairProduct<T>(kIsF16 ? extended << 7 & 0xBF80BF80 : extended << 4 & 0x87F087F0,
                                  pairOfPower<T>(kIsF16 ? 8 : 120));
        } else if constexpr (kCode == Code::kF4) {
            const U32 bits =
                (Source::kIsRepacked ? copiesOfF4(word, shift / 4) : copiesOfF4(codes.low[c], 2 * s + h)) & 0x81C081C0;
            return pairProduct<T>(kIsF16 ? bits * 9 & 0x8E008E00 : bits, units_[c]);
        } else if constexpr (kCode == Code::kInt4) { // A code may lie in either half of its byte, which saves shifts.
            return valueOf(withBase(word >> c % 2 * 8, 0x000F000F << 4 * h), c, h);
        } else if constexpr (kCode == Code::kInt8) {
            return valueOf(pairOfBytes(word, h), c, 0);
        } else {
            // Two columns share the bytes.
            const U32 high = movedBit(codes.high[Own::highWordOf(s)], Own::highShiftOf(s, c & 2, h), 4);
            const U32 bytes = selectBits(0x0F0F0F0F, word >> 4 * h, high) & 0x01010101 * ((16 << Own::kHighBits) - 1);
            return valueOf(pairOfBytes(bytes, c % 2), c, 0);
        }
    }

    INFINI_INLINE Fragment fragmentAt(const Codes<kCode> &codes, int s, int p) const {
        Fragment fragment;
#pragma unroll
        for (int i = 0; i < 4; ++i) fragment.parts[i] = pairAt(codes, s, 2 * p + i % 2, i / 2);
        return fragment;
    }

private:
    // Each half's i-th code, with its sign in bit 15 and the rest in bits 6 to 8. A product is several shifted copies.
    static INFINI_INLINE U32 copiesOfF4(U32 word, int i) {
        if constexpr (Source::kIsRepacked) return i < 3 ? word << 3 * i : (word >> 10 & 0x001B001B) * 0x4108;
        // A byte's two signs move six places from their codes, and do not meet the other's bits.
        const U32 two = i < 2 ? selectBits(0x88008800, word << 8, word << 2) : selectBits(0x88008800, word, word >> 6);
        return i % 2 == 0 ? two << 4 : two;
    }
    // Each half's i-th byte.
    static INFINI_INLINE U32 pairOfBytes(U32 word, int i) {
        return __byte_perm(word, kIsF16 ? 0x64 : 0, 0x4240 + 0x101 * i);
    }
    static INFINI_INLINE U32 withBase(U32 word, U32 mask) {
        return kIsF16 ? selectBits(mask, word, pairOfPower<T>(10)) : word & mask;
    }
    INFINI_INLINE U32 valueOf(U32 pair, int c, int nibble) const {
        return pairFma<T>(pair, pairOfPower<T>((kIsF16 ? 0 : 127) - 4 * nibble), addends_[c][nibble]);
    }

    U32 addends_[4][2], units_[4];
};

// The weights of a span, each rounded to T once, and divided by kShrinkage.
template <class T, class Source, bool kMayScale = Source::kIsRepacked> class Dequantizer {
public:
    static constexpr Code kCode = Source::kEncoding.code;
    static constexpr float kShrinkage = Decoder<T, Source>::kShrinkage;

    INFINI_INLINE explicit Dequantizer(const Terms &terms) : decoder_(terms), terms_(terms) {
#pragma unroll
        for (int c = 0; c < 4; ++c) {
            const float scale = terms.scales[c];
            const float head = kHasTail ? __uint_as_float(__float_as_uint(scale) & 0xFFFF0000U) : scale;
            heads_[c] = narrowPair<T>(head, head);
            tails_[c] = narrowPair<T>(scale - head, scale - head);
        }
    }

    INFINI_INLINE Fragment fragmentAt(const Codes<kCode> &codes, int s, int p) const {
        return scaled(decoder_.fragmentAt(codes, s, p), p);
    }

    // From the values of part p's codes.
    INFINI_INLINE Fragment scaled(Fragment fragment, int p) const {
#pragma unroll
        for (int i = 0; i < 4 && Source::kEncoding.groups > 0 && !Decoder<T, Source, kMayScale>::kScales; ++i)
            fragment.parts[i] = scaled(fragment.parts[i], 2 * p + i % 2);
        return fragment;
    }

private:
    static constexpr Scale kScale = Source::kEncoding.scale;
    static constexpr bool kHoldsScale =
        kScale == Scale::kF8 ||
        (kSame<T, F16> ? kScale == Scale::kF16 : kScale == Scale::kBF16 || kScale == Scale::kE8M0);
    // BF16 lacks three bits of an F16. Their product with a 4-bit code is exact.
    static constexpr bool kHasTail = kSame<T, BF16> && kScale == Scale::kF16 && kCode == Code::kInt4;

    INFINI_INLINE U32 scaled(U32 pair, int c) const {
        if constexpr (kHoldsScale) return pairProduct<T>(pair, heads_[c]);
        if constexpr (kHasTail) return pairFma<T>(pair, heads_[c], pairProduct<T>(pair, tails_[c]));
        const float addend = Source::kEncoding.offset == Offset::kMinimum ? terms_.minima[c] / -kShrinkage : -0.0F;
        return narrowPair<T>(fmaf(halfOf<T>(pair, 0), terms_.scales[c], addend),
                             fmaf(halfOf<T>(pair, 1), terms_.scales[c], addend));
    }

    Decoder<T, Source, kMayScale> decoder_;
    Terms terms_;
    U32 heads_[4], tails_[4];
};

} // namespace infini::mixed
