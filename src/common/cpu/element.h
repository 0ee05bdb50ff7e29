// The C++ types of tensor elements, and dispatch from a dtype to them.
#pragma once

#include "common/dtype.h"

#include <limits>
#include <type_traits>

namespace infini::cpu {

struct F16 {
    uint16_t bits;
};
struct BF16 {
    uint16_t bits;
};

template <class T> inline constexpr bool kIsHalf = std::is_same_v<T, F16> || std::is_same_v<T, BF16>;

// The type that arithmetic on T is done in.
template <class T> using Wide = std::conditional_t<kIsHalf<T>, float, T>;

// Significant bits.
template <class T> inline constexpr int kPrecisionOf = std::numeric_limits<T>::digits;
template <> inline constexpr int kPrecisionOf<F16> = 11;
template <> inline constexpr int kPrecisionOf<BF16> = 8;

inline constexpr int64_t kCacheLine = 64;

// Each returns visit.operator()<T>() for the T that matches.
template <class Visit> auto withFloatUpTo32(Dtype dtype, const Visit &visit) {
    switch (dtype) {
    case kF16: return visit.template operator()<F16>();
    case kBF16: return visit.template operator()<BF16>();
    case kF32: return visit.template operator()<float>();
    default: fail(kBadDtype, "{} has no CPU kernel", dtype);
    }
}

template <class Visit> auto withFloat(Dtype dtype, const Visit &visit) {
    return dtype == kF64 ? visit.template operator()<double>() : withFloatUpTo32(dtype, visit);
}

template <class Visit> auto withArithmetic(Dtype dtype, const Visit &visit) {
    if (dtype == kI64) return visit.template operator()<int64_t>();
    return dtype == kF64 ? visit.template operator()<double>() : visit.template operator()<float>();
}

template <class Visit> auto withWord(int bytes, const Visit &visit) {
    switch (bytes) {
    case 1: return visit.template operator()<uint8_t>();
    case 2: return visit.template operator()<uint16_t>();
    case 4: return visit.template operator()<uint32_t>();
    case 8: return visit.template operator()<uint64_t>();
    default: fail(kInternal, "no integer has {} bytes", bytes);
    }
}

} // namespace infini::cpu
