// C's names in namespace std, for <cstdint>, <cmath> and the like.
#pragma once

#include "infiniop/devices/nvidia/raw/cuda/std/prelude.cuh"

namespace std {

typedef decltype(nullptr) nullptr_t;

// clang-format off
#define INFINIOP_1(name) using ::name;
#define INFINIOP_2(name) using ::name; using ::name##f;
#define INFINIOP_INT(suffix) using ::int##suffix##_t; using ::uint##suffix##_t;
INFINIOP_INT(8) INFINIOP_INT(16) INFINIOP_INT(32) INFINIOP_INT(64) INFINIOP_INT(_least8) INFINIOP_INT(_least16)
INFINIOP_INT(_least32) INFINIOP_INT(_least64) INFINIOP_INT(_fast8) INFINIOP_INT(_fast16) INFINIOP_INT(_fast32)
INFINIOP_INT(_fast64) INFINIOP_INT(ptr) INFINIOP_INT(max)
INFINIOP_1(size_t) INFINIOP_1(ptrdiff_t) INFINIOP_1(printf) INFINIOP_1(malloc) INFINIOP_1(free) INFINIOP_1(memcpy)
INFINIOP_1(memset) INFINIOP_1(abs) INFINIOP_1(labs) INFINIOP_1(llabs) INFINIOP_1(isfinite) INFINIOP_1(isinf)
INFINIOP_1(isnan) INFINIOP_1(signbit)
INFINIOP_2(acos) INFINIOP_2(acosh) INFINIOP_2(asin) INFINIOP_2(asinh) INFINIOP_2(atan) INFINIOP_2(atan2)
INFINIOP_2(atanh) INFINIOP_2(cbrt) INFINIOP_2(ceil) INFINIOP_2(copysign) INFINIOP_2(cos) INFINIOP_2(cosh)
INFINIOP_2(erf) INFINIOP_2(erfc) INFINIOP_2(exp) INFINIOP_2(exp2) INFINIOP_2(expm1) INFINIOP_2(fabs) INFINIOP_2(fdim)
INFINIOP_2(floor) INFINIOP_2(fma) INFINIOP_2(fmax) INFINIOP_2(fmin) INFINIOP_2(fmod) INFINIOP_2(frexp)
INFINIOP_2(hypot) INFINIOP_2(ilogb) INFINIOP_2(ldexp) INFINIOP_2(lgamma) INFINIOP_2(llrint) INFINIOP_2(llround)
INFINIOP_2(log) INFINIOP_2(log10) INFINIOP_2(log1p) INFINIOP_2(log2) INFINIOP_2(logb) INFINIOP_2(lrint)
INFINIOP_2(lround) INFINIOP_2(modf) INFINIOP_2(nan) INFINIOP_2(nearbyint) INFINIOP_2(nextafter) INFINIOP_2(pow)
INFINIOP_2(remainder) INFINIOP_2(remquo) INFINIOP_2(rint) INFINIOP_2(round) INFINIOP_2(scalbln) INFINIOP_2(scalbn)
INFINIOP_2(sin) INFINIOP_2(sinh) INFINIOP_2(sqrt) INFINIOP_2(tan) INFINIOP_2(tanh) INFINIOP_2(tgamma)
INFINIOP_2(trunc)
#undef INFINIOP_1
#undef INFINIOP_2
#undef INFINIOP_INT
// clang-format on

} // namespace std
