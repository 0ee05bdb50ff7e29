#include "infiniop/attention/rope/rope.h"

#include "infiniop/core/builder.h"

namespace infini::rope {

void requireTables(Named sin, Named cos, Named x, int64_t pairs) {
    requireDtype(x, kFloats);
    requireSameDtype(x, {sin});
    requireRank(sin, 2, 2);
    requireShape(sin, Dims{sin.tensor->shape[0], pairs}, x);
    requireAlike(sin, {cos});
    REQUIRE(!sin.tensor->empty() || x.tensor->empty(), kBadShape, "{} is {}, which has no row", sin.name,
            sin.tensor->shape);
}

Plan<Args> plan(const Device &device, const Rotation &r) {
    if (r.y.empty()) return {};
    const auto planRotation = [&](const Tensor &y, const Tensor &x, const Tensor &sin, const Tensor &cos) {
        return planOn(
            device,
            Problem{.dtype = y.dtype,
                    .heads = {y.shape[2], y.shape[3], sin.shape[1], y.strides[2], x.strides[2], r.adjacent},
                    .tables = {indexRange(device, r.positionsName, 0, sin.shape[0] - 1), sin.strides[0], cos.strides[0],
                               indexTypeOf(r.positions.dtype), r.positions.strides[0], r.sections},
                    .tokens = Loop(DimsView(y.shape).first(2),
                                   {y.strides, x.strides, DimsView(r.positions.strides).subspan(1)})});
    };
    if (r.y.hasDenseRows() && r.x.hasDenseRows() && r.sin.hasDenseRows() && r.cos.hasDenseRows())
        return planRotation(r.y, r.x, r.sin, r.cos);

    PlanBuilder<Args> steps(device);
    const Buffer y = steps.stageOutput(steps.argument(steps.args.y, r.y), r.y.hasDenseRows());
    const Buffer x = steps.stageInput(steps.argument(steps.args.x, r.x), r.x.hasDenseRows());
    const Buffer sin = steps.stageInput(steps.argument(steps.args.sin, r.sin), r.sin.hasDenseRows());
    const Buffer cos = steps.stageInput(steps.argument(steps.args.cos, r.cos), r.cos.hasDenseRows());
    steps.add(planRotation(y, x, sin, cos), y, x, steps.argument(steps.args.positions, r.positions), sin, cos);
    return steps.finish();
}

} // namespace infini::rope
