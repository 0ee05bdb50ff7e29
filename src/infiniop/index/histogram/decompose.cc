#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/histogram/histogram.h"

namespace infini::histogram {
namespace {

// Bins::binOf, with the same roundings.
Expr binsOf(const Bins &bins, const Buffer &x) {
    const double width = x.dtype == kF64 ? bins.greatest - bins.least
                                         : static_cast<float>(bins.greatest) - static_cast<float>(bins.least);
    const Expr place = cast((x - bins.least) * bins.count / width, kI64);
    return where(x >= bins.least && x <= bins.greatest, minimum(place, bins.count - 1), bins.count);
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Buffer x = plan.argument(plan.args.x, Tensor{p.dtype, {p.length}, {p.stride}});
    const Buffer counts = plan.argument(plan.args.counts, kI64, {p.bins.count});
    plan.fill(counts);
    plan.forEachTile(p.length, kTileElements, [&](const Slice &tile) {
        scatter(primitives::Scatter::kAdd, counts, {binsOf(p.bins, x.slice(0, tile))}, 1);
    });
}

} // namespace
} // namespace infini::histogram

DECOMPOSITION(histogram, Problem)
