#include "infiniop/gemm/quantize/activations.h"

#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/gemm/quantize/cast.h"

namespace infini::quantize {
namespace {

Expr valuesOf(BuilderFor<Activations> &plan, const Activations &p) {
    const Buffer x = plan.argument(plan.args.x, p.x);
    const int64_t width = p.codes.shape[1];
    if (p.prologue == Prologue::kNone) return x;
    if (p.prologue == Prologue::kSwiglu) return apply("swiglu", {x.slice(1, width, width), x.slice(1, 0, width)});
    const Expr normed = x * math::rsqrt(rowMean(x * x) + p.epsilon);
    return p.weight ? normed * plan.argument(plan.args.weight, *p.weight) : normed;
}

void decompose(BuilderFor<Activations> &plan, const Activations &p) {
    const Buffer codes = plan.argument(plan.args.codes, p.codes);
    const int64_t rows = codes.shape[0];
    const int64_t width = codes.shape[1];
    const int64_t groups = p.scales.shape[1];
    const int64_t groupSize = p.granularity == Granularity::kGroups ? kGroup : width;
    const Buffer padded = plan.temporary(kF32, {rows, groups, groupSize});
    const Buffer values = padded.flattened(1, 2).slice(1, 0, width);
    if (groups * groupSize > width) plan.fill(padded);
    assign(values, valuesOf(plan, p));

    const float limit = limitOf(codes.dtype);
    const Buffer scales =
        p.isStatic ? plan.argument(plan.args.staticScale, p.scales) : plan.argument(plan.args.scales, p.scales);
    if (!p.isStatic) {
        Buffer largest = maxAlong(math::abs(padded), 2, kF32).squeezed(2);
        if (p.granularity == Granularity::kTensor) largest = maxAlong(largest, 0, kF32);
        assign(scales, where(equal(largest, 0), 1, maximum(largest / limit, 0x1p-126)));
    }
    assign(padded, padded / scales.unsqueezed(2));
    if (codes.dtype == INFINI_DTYPE_F8) return castInto(codes, values);
    assign(codes, clamp(values, -limit, limit) + 0x1.8p23 - 0x1.8p23);
}

} // namespace

Granularity granularityOf(Named scales, Named codes) {
    requireDtype(scales, {kF32});
    const Dims &shape = codes.tensor->shape;
    const Dims ofRows{shape[0], 1};
    const Dims ofGroups{shape[0], ceilDiv(shape[1], kGroup)};
    if (scales.tensor->shape == ofRows) return Granularity::kRow;
    if (scales.tensor->shape == ofGroups) return Granularity::kGroups;
    REQUIRE(scales.tensor->elements() == 1, kBadShape, "{} is {}, but {} is {}; need 1 element, {} or {}", scales.name,
            scales.tensor->shape, codes.name, shape, ofRows, ofGroups);
    return Granularity::kTensor;
}

} // namespace infini::quantize

DECOMPOSITION(quantize, Activations)
