#include "infiniop/gemm/quantize/cast.h"

#include "infiniop/gemm/packed/dequantize.h"

#include <limits>

namespace infini::quantize {
namespace {

constexpr Dtype kE4M3 = INFINI_DTYPE_F8;

// A code is the first of its binade plus a count of that binade's units, which may carry into the next.
Expr encodeE4M3(const Buffer &floats) {
    constexpr int kLeastExponent = 127 - 6, kGreatestExponent = 127 + 8;
    const Expr bits = floats.viewedAs(kI32) & 0x7FFFFFFF;
    const Expr exponent = clamp(bits >> 23, kLeastExponent, kGreatestExponent);
    const Expr units = minimum(math::abs(floats), 448) * cast(1 << (kGreatestExponent - exponent), kF32) * 0x1p-5;
    const Expr finite = cast(units + 0x1p23 - 0x1p23, kI64) + (exponent - kLeastExponent) * 8;
    return where(bits > 0x7F800000, 0x7F, finite) | (floats.viewedAs(kI32) >> 24 & 0x80);
}

void decompose(BuilderFor<F8Cast> &plan, const F8Cast &p) {
    const Buffer y = plan.argument(plan.args.y, p.to, {p.count});
    const Buffer x = plan.argument(plan.args.x, p.from, {p.count});
    if (p.from == kE4M3) return assign(y, packed::decodeE4M3(x.viewedAs(INFINI_DTYPE_U8)));
    plan.forEachTile(p.count, kTileElements, [&](const Slice &tile) {
        assign(y.viewedAs(INFINI_DTYPE_U8).slice(0, tile), encodeE4M3(asBuffer(x.slice(0, tile), kF32)));
    });
}

// Halved, it fits I64. The bit that falls out stays in the last place, so that it is rounded only once.
Expr floatOfU64(const Expr &bits, Dtype dtype) {
    const Expr halved = (bits >> 1 & std::numeric_limits<int64_t>::max()) | (bits & 1);
    return where(bits < 0, cast(halved, dtype) * 2, cast(bits, dtype));
}

Expr u64OfFloat(const Expr &x) {
    return where(x >= 0x1p63, cast(x - 0x1p63, kI64) ^ std::numeric_limits<int64_t>::min(), cast(x, kI64));
}

// For equal dtypes, or two of which neither is F8.
void castPlainly(const Buffer &y, const Buffer &x) {
    constexpr Dtype kU64 = INFINI_DTYPE_U64;
    const auto readable = [](const Buffer &buffer) {
        if (buffer.dtype == INFINI_DTYPE_BYTE) return buffer.viewedAs(INFINI_DTYPE_U8);
        return buffer.dtype == kU64 ? buffer.viewedAs(kI64) : buffer;
    };
    if (y.dtype == x.dtype) return y.plan->copy(y, x);
    if (x.dtype == kU64 && kFloats.has(y.dtype)) return assign(y, floatOfU64(readable(x), computeTypeOf(y.dtype)));
    if (y.dtype == kU64 && kFloats.has(x.dtype)) return assign(readable(y), u64OfFloat(x));
    assign(readable(y), readable(x));
}

// The buffer itself if F8Cast takes it, or else a stand-in.
Buffer operandOfF8Cast(const Buffer &buffer) {
    const Dtype dtype = buffer.dtype == kE4M3 || isHalf(buffer.dtype) ? buffer.dtype : kF32;
    return buffer.isDense() && dtype == buffer.dtype ? buffer : buffer.plan->temporary(dtype, buffer.shape);
}

} // namespace

void castInto(const Buffer &y, const Buffer &x) {
    if ((y.dtype == kE4M3) == (x.dtype == kE4M3)) return castPlainly(y, x);
    const Buffer from = operandOfF8Cast(x);
    const Buffer to = operandOfF8Cast(y);
    if (from != x) castPlainly(from, x);
    y.plan->add(planOn(y.plan->device, F8Cast{to.dtype, from.dtype, y.elements()}), to, from);
    if (to != y) castPlainly(y, to);
}

Buffer castTo(Dtype dtype, const Buffer &x) {
    Buffer y = x.plan->temporary(dtype, x.shape);
    castInto(y, x);
    return y;
}

} // namespace infini::quantize

DECOMPOSITION(quantize, F8Cast)
