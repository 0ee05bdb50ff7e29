#include "infiniop/elementwise/copy/value.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace infini::fill {
namespace {

// Holds every value that can be given, exactly.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

template <class T> Exact read(const void *value) {
    T typed{};
    std::memcpy(&typed, value, sizeof(T));
    return static_cast<Exact>(typed);
}

Exact read(const void *value, Dtype from, Dtype to) {
    switch (from) {
    case kI32: return read<int32_t>(value);
    case kI64: return read<int64_t>(value);
    case INFINI_DTYPE_U64: return read<uint64_t>(value);
    case kF32: return read<float>(value);
    case kF64: return read<double>(value);
    default: fail(kBadDtype, "the value is {}; need I32, I64, U64, F32, F64, or {} as y is", from, to);
    }
}

// Rounds to nearest even in a binary format. In one without infinities, overflow gives NaN.
uint64_t encode(Exact value, int exponentBits, int fractionBits, bool hasInfinity = true) {
    const int bias = (1 << (exponentBits - 1)) - 1;
    const uint64_t signBit = uint64_t{1} << (exponentBits + fractionBits);
    const uint64_t nan = signBit - 1;
    const uint64_t overflow = hasInfinity ? signBit - (uint64_t{1} << fractionBits) : nan;
    if (std::isnan(value)) return nan;
    const uint64_t sign = std::signbit(value) ? signBit : 0;
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    if (exponent > bias + (hasInfinity ? 0 : 1)) return sign | overflow;
    // The leading bit of the significand, or a carry out of it, adds to the exponent field.
    const auto significand =
        static_cast<uint64_t>(std::nearbyint(std::ldexp(std::fabs(value), fractionBits - exponent)));
    return sign | std::min((static_cast<uint64_t>(exponent + bias - 1) << fractionBits) + significand, overflow);
}

uint64_t toInteger(Exact value, Dtype to) {
    const bool isSigned = indexTypeOf(to).isSigned;
    const Exact end = std::ldexp(1.0L, 8 * sizeOf(to) - (isSigned ? 1 : 0));
    REQUIRE(value == std::floor(value) && value < end && value >= (isSigned ? -end : 0), kBadParam,
            "the value is {}, which {} cannot hold", static_cast<double>(value), to);
    return isSigned ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
}

// A complex number's imaginary part, which comes second, stays 0.
uint64_t toBits(Exact value, Dtype to) {
    switch (to) {
    case INFINI_DTYPE_BOOL: return value != 0 ? 1 : 0;
    case INFINI_DTYPE_F8:
    case INFINI_DTYPE_C16: return encode(value, 4, 3, false);
    case kBF16: return encode(value, 8, 7);
    case kF16:
    case INFINI_DTYPE_C32: return encode(value, 5, 10);
    case kF32:
    case INFINI_DTYPE_C64: return encode(value, 8, 23);
    case kF64:
    case INFINI_DTYPE_C128: return encode(value, 11, 52);
    default: return toInteger(value, to);
    }
}

} // namespace

Bits convert(const void *value, Dtype from, Dtype to) {
    REQUIRE_NOT_NULL(value);
    REQUIRE(static_cast<unsigned>(from) < kDtypeCount, kBadDtype, "value_dtype is {}, which is not a dtype",
            static_cast<int>(from));
    if (from != to) return {toBits(read(value, from, to), to), 0};
    Bits bits{};
    std::memcpy(bits.data(), value, sizeOf(to));
    return bits;
}

} // namespace infini::fill
