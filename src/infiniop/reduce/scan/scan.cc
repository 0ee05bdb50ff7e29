#include "infiniop/reduce/scan/scan.h"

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

    const Tensor totals = Tensor::dense(computeTypeOf(problem.dtype), Dims{spans, problem.lines.count()});
    const Plan<Args> carry = plan(device, {problem.formula, 0, true, false}, totals, totals);
    WorkspaceLayout layout;
    layout.reserve(totals.denseBytes());
    const size_t scratch = layout.reserve(static_cast<int64_t>(carry.workspace));
    return {layout.size(), [=](const Args &args, Context context) {
                pass.run({.x = args.src, .totals = context.workspace}, context);
                carry.run({context.workspace, context.workspace}, context.from(scratch));
                pass.run({.y = args.dst, .x = args.src, .carries = context.workspace}, context);
            }};
}

} // namespace infini::scan
