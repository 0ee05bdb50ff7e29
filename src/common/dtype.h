#pragma once

#include "common/error.h"
#include "common/indices-device.h"
#include "common/reals-device.h"

#include <cstdint>
#include <initializer_list>

namespace infini {

using Dtype = infiniDtype_t;

inline constexpr Dtype kF16 = INFINI_DTYPE_F16;
inline constexpr Dtype kBF16 = INFINI_DTYPE_BF16;
inline constexpr Dtype kF32 = INFINI_DTYPE_F32;
inline constexpr Dtype kF64 = INFINI_DTYPE_F64;
inline constexpr Dtype kI32 = INFINI_DTYPE_I32;
inline constexpr Dtype kI64 = INFINI_DTYPE_I64;
inline constexpr int kDtypeCount = INFINI_DTYPE_BF16 + 1;

// Bytes in one element.
int sizeOf(Dtype dtype);
// What the address of an element must be a multiple of.
int alignmentOf(Dtype dtype);
const char *toString(Dtype dtype);

// The unsigned integer of 1, 2, 4 or 8 bytes, as which data is moved without being interpreted.
Dtype wordOfSize(int bytes);

constexpr bool isHalf(Dtype dtype) { return dtype == kF16 || dtype == kBF16; }

// The type that arithmetic is done in.
constexpr Dtype computeTypeOf(Dtype dtype) { return isHalf(dtype) ? kF32 : dtype; }

class DtypeSet {
public:
    constexpr DtypeSet(std::initializer_list<Dtype> dtypes) {
        for (const Dtype dtype : dtypes) bits_ |= 1U << dtype;
    }
    constexpr bool has(Dtype dtype) const { return (bits_ >> dtype & 1U) != 0; }
    constexpr DtypeSet operator|(DtypeSet other) const {
        other.bits_ |= bits_;
        return other;
    }

private:
    uint32_t bits_ = 0;
};

// Such as "F16, F32 or BF16".
std::string toString(DtypeSet set);

inline constexpr DtypeSet kFloats{kF16, kBF16, kF32, kF64};
inline constexpr DtypeSet kFloatsUpTo32{kF16, kBF16, kF32};
inline constexpr DtypeSet kHalves{kF16, kBF16};
inline constexpr DtypeSet kIndexTypes{kI32, kI64};
inline constexpr DtypeSet kIntegers{INFINI_DTYPE_I8,  INFINI_DTYPE_I16, kI32, kI64, INFINI_DTYPE_U8, INFINI_DTYPE_U16,
                                    INFINI_DTYPE_U32, INFINI_DTYPE_U64};
inline constexpr DtypeSet kRealTypes =
    kFloats | kIntegers | DtypeSet{INFINI_DTYPE_BYTE, INFINI_DTYPE_BOOL, INFINI_DTYPE_F8};
inline constexpr DtypeSet kWordSizedTypes = kRealTypes | DtypeSet{INFINI_DTYPE_C16, INFINI_DTYPE_C32, INFINI_DTYPE_C64};
inline constexpr DtypeSet kAllTypes = kWordSizedTypes | DtypeSet{INFINI_DTYPE_C128};

// For one of kFloatsUpTo32.
constexpr RealType realTypeOf(Dtype dtype) {
    return dtype == kF32 ? RealType::kF32 : (dtype == kF16 ? RealType::kF16 : RealType::kBF16);
}

// The inverse of indexTypeOf, but that U64 is read as I64, as readIndex does.
inline Dtype dtypeOf(IndexType type) {
    if (!type.isSigned && type.bytes < 8) return wordOfSize(type.bytes);
    return type.bytes == 8 ? kI64 : (type.bytes == 4 ? kI32 : (type.bytes == 2 ? INFINI_DTYPE_I16 : INFINI_DTYPE_I8));
}
constexpr Dtype dtypeOf(RealType type) {
    return type == RealType::kF32 ? kF32 : (type == RealType::kF16 ? kF16 : kBF16);
}

// For one of kIntegers.
inline IndexType indexTypeOf(Dtype dtype) {
    return {sizeOf(dtype), DtypeSet{INFINI_DTYPE_I8, INFINI_DTYPE_I16, kI32, kI64}.has(dtype)};
}

} // namespace infini

template <> struct fmt::formatter<infini::Dtype> : infini::TextFormatter {
    static auto format(infini::Dtype dtype, format_context &context) { return write(infini::toString(dtype), context); }
};

template <> struct fmt::formatter<infini::DtypeSet> : infini::TextFormatter {
    static auto format(infini::DtypeSet set, format_context &context) { return write(infini::toString(set), context); }
};
