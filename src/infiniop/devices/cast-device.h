// Conversions between integers, truth values, float and double, on all devices.
// No guard, no includes: read once for each SIMD target, and as text by NVRTC.

enum class Bool : unsigned char {};

template <class T> inline constexpr bool kIsBool = false;
template <> inline constexpr bool kIsBool<Bool> = true;

// A float becomes an integer by way of I64: it is truncated and saturated, NaN gives 0, and a narrower integer wraps.
template <class To, class From> INFINI_INLINE To castTo(From x) {
    if constexpr (kIsBool<To> || kIsBool<From>) {
        return x == From(0) ? To(0) : To(1);
    } else if constexpr (To(0.5) == To(0) && From(0.5) != From(0)) {
        constexpr long long kMost = 0x7FFFFFFFFFFFFFFF;
        return To(x >= From(0x1p63) ? kMost
                                    : (x >= From(-0x1p63) ? static_cast<long long>(x) : (x < 0 ? -kMost - 1 : 0)));
    } else {
        return To(x);
    }
}
