// Floating-point numbers by their bits, for dtypes that are run-time values or that no device computes in. Also read by
// NVRTC.
#pragma once

#ifndef __CUDACC_RTC__
#include <cstring>
#endif

namespace infini {

inline float floatOfBits(unsigned bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
}

inline unsigned bitsOfFloat(float value) {
    unsigned bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

// Orders values as unsigned integers above 0, with NaN greatest and -0 equal to 0.
inline unsigned orderedKeyOf(float value) {
    const unsigned magnitude = bitsOfFloat(value) & 0x7FFFFFFF;
    if (magnitude > 0x7F800000) return ~0U;
    return bitsOfFloat(value) == magnitude ? 0x80000000 + magnitude : 0x80000000 - magnitude;
}

enum class RealType : int { kF16, kBF16, kF32 };

inline float readReal(const void *data, long long offset, RealType type) {
    if (type == RealType::kF32) return static_cast<const float *>(data)[offset];
    const unsigned bits = static_cast<const unsigned short *>(data)[offset];
    if (type == RealType::kBF16) return floatOfBits(bits << 16);
    const unsigned magnitude = bits & 0x7FFF;
    const unsigned wide = magnitude < 0x400    ? bitsOfFloat(static_cast<float>(magnitude) * 0x1p-24F)
                          : magnitude < 0x7C00 ? (magnitude << 13) + (112 << 23)
                                               : magnitude << 13 | 0x7F800000;
    return floatOfBits(wide | (bits & 0x8000) << 16);
}

// F8 is E4M3 without infinities.
inline constexpr float kLargestF8 = 448;

inline float decodeF8(unsigned byte) {
    const unsigned magnitude = byte & 0x7F;
    const unsigned wide = magnitude < 8      ? bitsOfFloat(static_cast<float>(magnitude) * 0x1p-9F)
                          : magnitude < 0x7F ? (magnitude << 20) + (120 << 23)
                                             : 0x7FC00000;
    return floatOfBits(wide | (byte & 0x80) << 24);
}

// Saturates, and rounds to nearest even.
inline unsigned encodeF8(float value) {
    const unsigned bits = bitsOfFloat(value) & 0x7FFFFFFF;
    const unsigned normal = (bits + 0x7FFFF + (bits >> 20 & 1) - (120 << 23)) >> 20;
    // Adding 2^14 moves a subnormal's last bit to the float's last bit, and rounds it there.
    const unsigned subnormal = bitsOfFloat(floatOfBits(bits) + 0x1p14F) & 0xF;
    const unsigned finite = bits < 121 << 23 ? subnormal : (normal < 0x7E ? normal : 0x7E);
    return (bits > 0x7F800000 ? 0x7F : finite) | bitsOfFloat(value) >> 31 << 7;
}

} // namespace infini
