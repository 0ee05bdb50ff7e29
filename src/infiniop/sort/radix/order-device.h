// Read by the host and by NVRTC.
#pragma once

namespace infini::sort {

enum class Nan { kGreatest, kAsMinusInfinity };

// Turns the bits of a number into an unsigned key that sorts as the number does. -0 equals 0, and all NaNs are equal.
struct Order {
    unsigned long long sign;     // 0 for integers.
    unsigned long long infinity; // All ones for integers.
    unsigned long long nan;      // Its key, before the flip.
    unsigned long long flip;
    int bits;

    static constexpr Order ofIntegers(int bits, bool isSigned) {
        return {0, ~0ULL, 0, isSigned ? 1ULL << (bits - 1) : 0, bits};
    }
    static constexpr Order ofFloats(int bits, int exponentBits, Nan nan) {
        const unsigned long long sign = 1ULL << (bits - 1);
        const unsigned long long infinity = sign - (sign >> exponentBits);
        return {sign, infinity, nan == Nan::kGreatest ? sign + infinity + 1 : sign - infinity, 0, bits};
    }
    constexpr Order reversed() const { return {sign, infinity, nan, flip ^ (~0ULL >> (64 - bits)), bits}; }

    template <class Word> Word keyOf(Word element) const {
        const Word magnitude = element & ~Word(sign);
        const Word number = element == magnitude ? Word(sign) + magnitude : Word(sign) - magnitude;
        return (magnitude > Word(infinity) ? Word(nan) : number) ^ Word(flip);
    }
    // The bits of a number with this key.
    template <class Word> Word elementOf(Word key) const {
        const Word number = key ^ Word(flip);
        return number >= Word(sign) ? number - Word(sign) : Word(sign) | (Word(sign) - number);
    }
};

} // namespace infini::sort
