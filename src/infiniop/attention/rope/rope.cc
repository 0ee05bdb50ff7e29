#include "infiniop/attention/rope/rope.h"

#include "infiniop/elementwise/copy/staged.h"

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
    WorkspaceLayout layout;
    const copy::StagedOutput y(device, r.y, r.y.hasDenseRows(), layout);
    const copy::StagedInput x(device, r.x, r.x.hasDenseRows(), layout);
    const copy::StagedInput sin(device, r.sin, r.sin.hasDenseRows(), layout);
    const copy::StagedInput cos(device, r.cos, r.cos.hasDenseRows(), layout);
    Plan<Args> rotate = planOn(
        device,
        Problem{
            .dtype = r.y.dtype,
            .heads = {r.y.shape[2], r.y.shape[3], r.sin.shape[1], y.tensor.strides[2], x.tensor.strides[2], r.adjacent},
            .tables = {indexRange(device, r.positionsName, 0, r.sin.shape[0] - 1), sin.tensor.strides[0],
                       cos.tensor.strides[0], indexTypeOf(r.positions.dtype), r.positions.strides[0], r.sections},
            .tokens = Loop(DimsView(r.y.shape).first(2),
                           {y.tensor.strides, x.tensor.strides, DimsView(r.positions.strides).subspan(1)})});
    if (layout.size() == 0) return rotate;

    const size_t scratch = layout.reserve(static_cast<int64_t>(rotate.workspace));
    return {layout.size(), [=](const Args &args, Context context) {
                rotate.run({y.target(args.y, context), x.prepare(args.x, context), args.positions,
                            sin.prepare(args.sin, context), cos.prepare(args.cos, context)},
                           context.from(scratch));
                y.deliver(args.y, context);
            }};
}

} // namespace infini::rope
