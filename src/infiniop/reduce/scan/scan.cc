#include "infiniop/reduce/scan/scan.h"

#include "infiniop/core/builder.h"
#include "infiniop/core/views.h"

namespace infini::scan {

Plan<Args> plan(const Device &device, const Scan &scan, const Tensor &y, const Tensor &x) {
    if (y.empty()) return {};
    const Tensor to = withAxisLast(y, scan.axis);
    const Tensor from = withAxisLast(x, scan.axis);
    return planOn(device,
                  Problem{scan.formula,
                          y.dtype,
                          {to.shape.back(), to.strides.back(), from.strides.back(), scan.exclusive, scan.reverse},
                          Loop(leadingExtents(to), {to.strides, from.strides})});
}

Plan<Args> planInSpans(const Device &device, const Problem &problem, int64_t spans, const Plan<Pass> &pass) {
    if (spans == 1)
        return {.run = [pass](const Args &args, Context context) { pass.run({args.dst, args.src}, context); }};

    PlanBuilder<Args> steps(device);
    const Buffer totals = steps.temporary(computeTypeOf(problem.dtype), {spans, problem.lines.count()});
    steps.add(
        pass, [](const Args &args, void *sums) { return Pass{.x = args.src, .totals = sums}; }, totals);
    steps.add(plan(device, {problem.formula, 0, true, false}, totals, totals), totals, totals);
    steps.add(
        pass,
        [](const Args &args, void *carries) {
            return Pass{args.dst, args.src, carries};
        },
        totals);
    return steps.finish();
}

} // namespace infini::scan
