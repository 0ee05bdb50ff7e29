#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/scatter/scatter.h"

namespace infini::scattering {
namespace {

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Axis &axis = p.axis;
    const bool isReal = kFloats.has(p.dtype);
    const Dtype dtype = isReal ? p.dtype : dtypeOf(IndexType{sizeOf(p.dtype), true});
    const Loop::Dim along{axis.count, {0, axis.updateStride, axis.indexStride}};
    const Buffer output =
        plan.argument(plan.args.output, tensorOf(dtype, p.lines, kOutput, {{axis.extent, {axis.outputStride}}}));
    const Buffer updates = plan.argument(plan.args.updates, tensorOf(dtype, p.lines, kUpdates, {along}));
    const Buffer indices =
        plan.argument(plan.args.indices, tensorOf(dtypeOf(axis.indexType), p.lines, kIndices, {along}));
    require(axis.range, indices.with(tensorOf(indices.dtype, p.lists, 1, {{axis.count, {0, axis.indexStride}}})));
    plan.when([](const Buffers &buffers) { return buffers.input != buffers.output; },
              [&] { plan.add(p.copyInput, output, plan.argument(plan.args.input, Tensor{dtype})); });

    const Buffer totals = !isHalf(dtype) && output.canFlatten() ? output : evaluate(output, computeTypeOf(dtype));
    const Buffer line = evaluate(iota(plan, p.lines.count()), kI64).reshaped(output.narrowed(-1, 1).shape);
    const Expr alpha = isReal ? Expr(p.rule.alpha) : Expr(p.rule.alphaAs<int64_t>());
    const auto operation =
        static_cast<primitives::Scatter::Operation>(primitives::Scatter::kAssign + static_cast<int>(p.rule.combine));
    scatter(operation, totals.reshaped({p.lines.count(), axis.extent}),
            {line, where(indices < 0, indices + axis.extent, indices)},
            p.rule.combine == Combine::kAdd ? updates * alpha : updates);
    assign(output, totals);
}

} // namespace
} // namespace infini::scattering

DECOMPOSITION(scattering, Problem)
