// Element types and their conversions, without any toolkit header: those add a second to every compilation.
#pragma once

#define INFINI_INLINE __device__ __forceinline__
#define INFINI_UNROLL _Pragma("unroll")

namespace infini {

using I8 = signed char;
using I16 = short;
using I32 = int;
using I64 = long long;
using U8 = unsigned char;
using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;

struct F16 {
    U16 bits;
};
struct BF16 {
    U16 bits;
};
struct F8 { // E4M3
    U8 bits;
};

template <class A, class B> inline constexpr bool kSame = false;
template <class A> inline constexpr bool kSame<A, A> = true;
template <class T> inline constexpr bool kIsHalf = kSame<T, F16> || kSame<T, BF16>;

// Lets a generic lambda branch at compile time.
template <bool kValue> struct Flag { static constexpr bool kSet = kValue; };

template <class T> INFINI_INLINE T widen(T x) { return x; }
INFINI_INLINE float widen(BF16 x) { return __uint_as_float(U32(x.bits) << 16); }
INFINI_INLINE float widen(F16 x) {
    float wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

// The type that arithmetic on T is done in.
template <class T> using Wide = decltype(widen(T{}));

// Rounds two values to nearest even, into the halves of a word.
template <class T> INFINI_INLINE U32 narrowPair(float low, float high) {
    U32 word;
    if constexpr (kSame<T, F16>) {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    }
    return word;
}

template <class T> INFINI_INLINE T narrow(Wide<T> x) {
    if constexpr (kIsHalf<T>) {
        return T{U16(narrowPair<T>(x, 0.0F))};
    } else {
        return x;
    }
}

} // namespace infini
