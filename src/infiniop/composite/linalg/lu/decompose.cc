// Blocked LU in which every panel has the same shape, so that one loop serves. No row moves: a mask tells which have
// had their pivot, and what the updates leave in those, and in finished columns, is never used.
#include "infiniop/composite/linalg/lu/lu.h"
#include "infiniop/elementwise/expr/operations.h"

#include <limits>

namespace infini::lu {
namespace {

// The first of the free rows with the greatest magnitude in the column, NaN being the greatest: [1].
Buffer pivotRowOf(const Buffer &column, const Buffer &isFree) {
    const int64_t size = column.extent(0);
    const Expr magnitudes = where(isFree, math::abs(sortKeyOf(column)), -1);
    return evaluate(-rowMax(where(equal(magnitudes, rowMax(magnitudes)), -iota(*column.plan, size), -size)), kI64);
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    using namespace math;
    constexpr int64_t kPanelWidth = 32;
    const Dtype dtype = p.x.dtype;
    const int64_t size = p.x.shape[0];
    const Expr row = iota(plan, size);
    const Buffer square = evaluate(plan.argument(plan.args.x, p.x), dtype);
    const Buffer isFree = plan.temporary(INFINI_DTYPE_BOOL, {size});
    const Buffer pivots = plan.temporary(dtype, {size});
    const Buffer swaps = plan.temporary(kI64, {size}); // Of neighbours, that would bring each pivot's row to the top.
    plan.fill(isFree, 1);

    plan.forEachTile(size, kPanelWidth, [&](const Slice &panel) {
        // Within a panel, square - lower @ upper is computed only for the column and the row in turn.
        const Buffer lower = plan.temporary(dtype, {size, panel.size});
        const Buffer upper = plan.temporary(dtype, {panel.size, size});
        plan.fill(lower);
        plan.fill(upper);
        plan.repeat(panel.size, [&](const Slice &j) {
            const auto columnOf = [&](const Buffer &x) { return x.slice(-1, panel).slice(-1, j); };
            const Buffer column = evaluate(columnOf(square), dtype).squeezed(1);
            matmulInto(column.unsqueezed(1), lower, columnOf(upper), -1, 1);
            const Buffer pivotRow = pivotRowOf(column, isFree);
            const Buffer pivot = gather(column, {pivotRow});
            const Buffer top = gather(square, {pivotRow});
            matmulInto(top, gather(lower, {pivotRow}), upper, -1, 1);

            assign(upper.slice(0, j), top);
            assign(columnOf(pivots), pivot);
            assign(columnOf(swaps), rowSum(isFree && row < pivotRow));
            assign(isFree, isFree && notEqual(row, pivotRow));
            assign(lower.select(1, j), where(isFree && notEqual(pivot, 0), column / pivot, 0));
        });
        matmulInto(square, lower, upper, -1, 1);
    });

    const Expr logarithm = rowSum(log(abs(cast(pivots, kF64))));
    const Expr isNegative = (rowSum(swaps + (pivots < 0)) & 1) && logarithm > -std::numeric_limits<double>::infinity();
    assign(plan.argument(plan.args.y, dtype, {1}),
           where(isNegative, std::numeric_limits<double>::quiet_NaN(), logarithm));
}

} // namespace
} // namespace infini::lu

DECOMPOSITION(lu, Problem)
