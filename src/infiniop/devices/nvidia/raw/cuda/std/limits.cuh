// std::numeric_limits of the built-in types. For any other type it is an error, not zeros.
#pragma once

#include "infiniop/devices/nvidia/raw/cuda/std/prelude.cuh"

namespace std {

template <class _Tp> struct numeric_limits;
template <class _Tp> struct numeric_limits<const _Tp> : numeric_limits<_Tp> {};

#define INFINIOP_LIMIT(type, name, value)                                                                              \
    __device__ static constexpr type name() noexcept { return value; }

#define INFINIOP_INTEGER(type, least, most)                                                                            \
    template <> struct numeric_limits<type> {                                                                          \
        static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_signed = least != 0;       \
        static constexpr bool has_infinity = false, has_quiet_NaN = false;                                             \
        static constexpr int radix = 2, digits = most == 1 ? 1 : 8 * sizeof(type) - is_signed;                         \
        INFINIOP_LIMIT(type, min, least)                                                                               \
        INFINIOP_LIMIT(type, lowest, least)                                                                            \
        INFINIOP_LIMIT(type, max, most)                                                                                \
        INFINIOP_LIMIT(type, epsilon, 0)                                                                               \
        INFINIOP_LIMIT(type, infinity, 0)                                                                              \
        INFINIOP_LIMIT(type, quiet_NaN, 0)                                                                             \
    };

#define INFINIOP_REAL(type, prefix)                                                                                    \
    template <> struct numeric_limits<type> {                                                                          \
        static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true;           \
        static constexpr bool has_infinity = true, has_quiet_NaN = true;                                               \
        static constexpr int radix = 2, digits = prefix##_MANT_DIG, digits10 = prefix##_DIG;                           \
        static constexpr int min_exponent = prefix##_MIN_EXP, max_exponent = prefix##_MAX_EXP;                         \
        INFINIOP_LIMIT(type, min, prefix##_MIN)                                                                        \
        INFINIOP_LIMIT(type, lowest, -prefix##_MAX)                                                                    \
        INFINIOP_LIMIT(type, max, prefix##_MAX)                                                                        \
        INFINIOP_LIMIT(type, epsilon, prefix##_EPSILON)                                                                \
        INFINIOP_LIMIT(type, denorm_min, prefix##_TRUE_MIN)                                                            \
        INFINIOP_LIMIT(type, infinity, INFINITY)                                                                       \
        INFINIOP_LIMIT(type, quiet_NaN, NAN)                                                                           \
    };

INFINIOP_INTEGER(bool, 0, 1)
INFINIOP_INTEGER(char, CHAR_MIN, CHAR_MAX)
INFINIOP_INTEGER(signed char, SCHAR_MIN, SCHAR_MAX)
INFINIOP_INTEGER(short, SHRT_MIN, SHRT_MAX)
INFINIOP_INTEGER(int, INT_MIN, INT_MAX)
INFINIOP_INTEGER(long, LONG_MIN, LONG_MAX)
INFINIOP_INTEGER(long long, LLONG_MIN, LLONG_MAX)
INFINIOP_INTEGER(unsigned char, 0, UCHAR_MAX)
INFINIOP_INTEGER(unsigned short, 0, USHRT_MAX)
INFINIOP_INTEGER(unsigned, 0, UINT_MAX)
INFINIOP_INTEGER(unsigned long, 0, ULONG_MAX)
INFINIOP_INTEGER(unsigned long long, 0, ULLONG_MAX)
INFINIOP_REAL(float, FLT)
INFINIOP_REAL(double, DBL)

#undef INFINIOP_LIMIT
#undef INFINIOP_INTEGER
#undef INFINIOP_REAL

} // namespace std
