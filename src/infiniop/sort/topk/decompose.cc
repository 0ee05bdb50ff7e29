// A top-k is the start of a stable sort.
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/sort/topk/topk.h"

namespace infini::topk {
namespace {

void pickFromRows(const Problem &p, const Buffer &values, const Buffer &indices, const Buffer &x) {
    Builder &plan = *x.plan;
    const Buffer rows = plan.stageInput(x, x.canFlatten(0, -2)).flattened(0, -2);
    const int64_t count = values.extent(-1);
    const Buffer positions = argsort(sortKeyOf(rows) ^ (p.largest ? -1 : 0)).slice(1, p.k - count, count);
    plan.copy(values, gather(rows, {iota(plan, rows.extent(0), 1), positions}).reshaped(values.shape));
    assign(indices, positions.unflattened(0, {indices.shape.begin(), indices.shape.end() - 1}));
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const int64_t count = p.lastOnly ? 1 : p.k;
    const Loop::Dim results{count, {0, p.results.valueStride, p.results.indexStride}};
    const auto rowsOf = [&](const Buffer &buffer) { return p.rows.rank() > 0 ? buffer : buffer.unsqueezed(0); };
    const Buffer x = rowsOf(plan.argument(plan.args.x, tensorOf(p.dtype, p.rows, 0, {{p.length, {1}}})));
    const Buffer values = rowsOf(plan.argument(plan.args.values, tensorOf(p.dtype, p.rows, 1, {results})));
    const Buffer indices =
        rowsOf(plan.argument(plan.args.indices, tensorOf(dtypeOf(p.results.indexType), p.rows, 2, {results})));
    plan.forEachTile(x.extent(0), tileSizeFor(x.extent(0), x.elements() / x.extent(0)), [&](const Slice &tile) {
        pickFromRows(p, values.slice(0, tile), indices.slice(0, tile), x.slice(0, tile));
    });
}

} // namespace
} // namespace infini::topk

DECOMPOSITION(topk, Problem)
