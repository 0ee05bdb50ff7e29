#include "infiniop/sort/topk/extremes.h"

#include "infiniop/core/views.h"
#include "infiniop/elementwise/expr/expr.h"

namespace infini::topk {

Plan<Args> planExtremes(const Device &device, const Tensor *values, const Tensor *indices, const Tensor &x,
                        bool largest) {
    const Dims &keptShape = (values != nullptr ? values : indices)->shape;
    const auto kept = static_cast<int>(x.rank() - std::ranges::count(keptShape, 1));
    // With the reduced axes last, and one more so that there is any.
    const auto ordered = [&](Tensor tensor) {
        for (int d = 0, moved = 0; d < x.rank(); ++d) {
            if (keptShape[d] == 1) tensor = withAxisLast(tensor, d - moved++);
        }
        return withNewAxis(tensor, x.rank());
    };
    PlanBuilder<Args> plan(device);
    const Buffer whole = plan.argument(plan.args.x, ordered(x));
    Buffer rows =
        plan.stageInput(whole, whole.canFlatten(kept) && whole.flattened(kept).hasDenseRows()).flattened(kept);
    // NaN ranks as the largest, so the least float is found as the largest of the negated ones.
    const bool negates = !largest && kFloats.has(x.dtype);
    if (negates) rows = evaluate(-rows, x.dtype);
    if (!kOrderedTypes.has(x.dtype)) rows = evaluate(rows, kI32);

    const Tensor result = rows.narrowed(-1, 1);
    const Buffer y = values != nullptr ? plan.argument(plan.args.values, ordered(*values)).flattened(kept) : Buffer{};
    const bool isDirect = values != nullptr && !negates && rows.dtype == x.dtype;
    const Buffer best = isDirect ? y : plan.temporaryLike(result);
    const Buffer positions = indices != nullptr ? plan.argument(plan.args.indices, ordered(*indices)).flattened(kept)
                                                : plan.temporary(kI64, result.shape);
    plan.add(topk::plan(device, {.axis = kept, .k = 1, .largest = largest || negates}, best, positions, rows), best,
             positions, rows);
    if (values != nullptr && !isDirect) assign(y, negates ? -best : Expr(best));
    return plan.finish();
}

} // namespace infini::topk
