#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/gemm/quantize/cast.h"
#include "infiniop/gemm/scaled/scaled.h"

namespace infini::scaled {
namespace {

Expr activatedSums(const Activation &form, const Buffer &sums) {
    if (form.kind == Activation::kNone) return sums;
    if (form.kind == Activation::kSilu) return apply("silu", {sums});
    if (!form.isGated()) return apply(form.kind == Activation::kGelu ? "gelu" : "gelutanh", {sums});
    const int64_t inner = sums.extent(1) / 2;
    const Buffer gate = sums.slice(1, 0, inner, form.isInterleaved ? 2 : 1);
    const Buffer up = form.isInterleaved ? sums.slice(1, 1, inner, 2) : sums.slice(1, inner, inner);
    if (form.kind == Activation::kSwiglu) return apply("swiglu", {up, gate});
    if (form.kind == Activation::kSituglu)
        return 100 * apply("tanh", {gate * 0.25}) * math::sigmoid(gate) * apply("tanh", {up * 0.04});
    if (form.kind != Activation::kClampedSwiglu)
        return apply(form.kind == Activation::kGeglu ? "gelu" : "gelutanh", {gate}) * up;
    const Expr capped = minimum(gate, form.limit);
    return capped * math::sigmoid(capped * form.alpha) * (clamp(up, -form.limit, form.limit) + 1);
}

} // namespace

Plan<Args> planUnfused(const Device &device, const Problem &p) {
    BuilderFor<Problem> plan(device);
    const Buffer sums = plan.temporary(kF32, {p.y.shape[0], p.lines()});
    if (p.skipsMostRows) plan.fill(sums); // Stale subnormals are slow.
    Problem bare = p;
    bare.y = sums;
    bare.activation = {};
    bare.residual.reset();
    bare.hasYScale = false;
    const auto bind = [](Args args, void *y) {
        args.y = y;
        args.residual = args.yScale = nullptr;
        return args;
    };
    plan.add(planOn(device, bare), bind, sums);

    const Buffer y = plan.argument(plan.args.y, p.y);
    Expr value = activatedSums(p.activation, sums);
    if (p.residual) value = value + plan.argument(plan.args.residual, *p.residual);
    if (p.hasYScale) value = value / plan.argument(plan.args.yScale, kF32, {1});
    y.dtype == INFINI_DTYPE_F8 ? quantize::castInto(y, asBuffer(value, kF32)) : assign(y, value);
    return plan.finish();
}

} // namespace infini::scaled
