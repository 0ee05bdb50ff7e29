#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/reduce/scan/scan.h"

#include <limits>

namespace infini::scan {
namespace {

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Loop::Dim along{p.axis.length, {p.axis.yStride, p.axis.xStride}};
    const auto lines = [&](const auto &pointer, int operand) {
        const Buffer forwards = plan.argument(pointer, tensorOf(p.dtype, p.lines, operand, {along}));
        return p.axis.reverse ? forwards.flipped(-1) : forwards;
    };
    const Buffer y = lines(plan.args.dst, 0);
    const Buffer totals = scanAlong(p.formula, lines(plan.args.src, 1), -1, computeTypeOf(p.dtype));
    if (!p.axis.exclusive) return assign(y, totals);
    assign(y.slice(-1, 1, along.extent - 1), totals.slice(-1, 0, along.extent - 1));
    const double ofNothing = p.formula == Formula::kLogSumExp ? -std::numeric_limits<double>::infinity()
                                                              : (p.formula == Formula::kProduct ? 1 : 0);
    assign(y.slice(-1, 0, 1), ofNothing);
}

} // namespace
} // namespace infini::scan

DECOMPOSITION(scan, Problem)
