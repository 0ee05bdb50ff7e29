#pragma once

#include "infiniop/elementwise/expr/expr.h"

#include <limits>

namespace infini::cache {

// As encodeF8().
inline Expr encodedF8(const Expr &value) {
    const Buffer x = evaluate(value, kF32);
    const Expr bits = x.viewedAs(kI32) & 0x7FFFFFFF;
    const Expr normal = (bits + (0x7FFFF - (120 << 23)) + ((bits >> 20) & 1)) >> 20;
    const Expr subnormal = cast((math::abs(x) + 0x1p14 - 0x1p14) * 0x1p9, kI64);
    const Expr finite = where(bits < (121 << 23), subnormal, minimum(normal, 0x7E));
    return where(bits > 0x7F800000, 0x7F, finite) | ((x.viewedAs(kI32) >> 24) & 0x80);
}

// As decodeF8().
inline Expr decodedF8(const Buffer &codes) {
    const Expr magnitude = codes & 0x7F;
    const Expr exponent = maximum(magnitude >> 3, 1) - 1;
    const Expr finite = cast((magnitude - exponent * 8) << exponent, kF32) * 0x1p-9;
    return where(equal(magnitude, 0x7F), std::numeric_limits<double>::quiet_NaN(),
                 where(codes > 0x7F, -finite, finite));
}

} // namespace infini::cache
