// Cubic convolution (Keys, 1981), an axis at a time: each output gathers four neighbours and takes their weighted sum.
#include "infiniop/index/gather/cubic.h"

#include "infiniop/core/images.h"
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/rows/rows.h"

namespace infini::gathering {
namespace {

constexpr int kCubicTaps = 4;

// Both are [taps, 1..., outputs, 1...].
struct CubicAxis {
    int dim;
    Buffer sources, weights;
};

CubicAxis cubicAxisOf(Builder &plan, const Tensor &y, const Tensor &x, int dim, bool alignsCorners, double factor) {
    constexpr double kA = -0.75; // As in PyTorch and OpenCV.
    const int64_t inputs = x.shape[dim];
    const int64_t outputs = y.shape[dim];
    const Expr place = cast(iota(plan, outputs, x.rank() - 1 - dim), kF64);
    const Expr position = alignsCorners ? place * (inputs - 1) / std::max<int64_t>(outputs - 1, 1)
                          : factor != 0 ? (place + 0.5) / factor - 0.5
                                        : (place + 0.5) * inputs / outputs - 0.5;
    const Expr source = apply("floor", {position}) + (iota(plan, kCubicTaps, x.rank()) - 1);
    const Expr distance = math::abs(position - source);
    const Expr weight = where(distance <= 1, ((kA + 2) * distance - (kA + 3)) * distance * distance + 1,
                              (((distance - 5) * distance + 8) * distance - 4) * kA);
    CubicAxis axis{dim, plan.temporary(kI64, source.shape()), plan.temporary(computeTypeOf(x.dtype), source.shape())};
    assign({axis.sources, axis.weights}, {clamp(source, 0, inputs - 1), weight});
    return axis;
}

void resampleAlong(const CubicAxis &axis, const Buffer &y, const Buffer &x) {
    Builder &plan = *y.plan;
    Dims shape = y.shape;
    shape[0] *= kCubicTaps;
    const Buffer taps = temporaryBeside(y, x.dtype, shape).unflattened(0, {kCubicTaps, y.shape[0]});
    plan.add(rows::planGatherAlong(plan.device, taps, x.unsqueezed(0), axis.sources.expanded(taps.shape), axis.dim + 1),
             taps, x, axis.sources);
    Expr sum = taps.select(0, 0) * axis.weights.select(0, 0);
    for (int tap = 1; tap < kCubicTaps; ++tap) sum = sum + taps.select(0, tap) * axis.weights.select(0, tap);
    assign(y, sum);
}

} // namespace

Plan<Args> planCubic(const Device &device, const Tensor &y, const Tensor &x, bool alignsCorners,
                     const Factors &factors) {
    PlanBuilder<Args> plan(device);
    // The last axis, whose gather moves single elements, comes first: an image that grows is then still small.
    std::vector<CubicAxis> axes;
    int64_t pixels = 1;
    for (int d = x.rank() - 1; d >= 2; --d) {
        pixels = std::min(pixels * std::min(std::max(x.shape[d], y.shape[d]), kTileElements), kTileElements);
        if (y.shape[d] != x.shape[d] || (!alignsCorners && factors[d - 2] > 1))
            axes.push_back(cubicAxisOf(plan, y, x, d, alignsCorners, factors[d - 2]));
    }
    if (axes.empty()) return copy::planCopy(device, y, x);

    const int64_t channels = tileSizeFor(y.shape[1], kCubicTaps * pixels);
    plan.forEachTile(y.shape[0], tileSizeFor(y.shape[0], kCubicTaps * pixels * channels), [&](const Slice &images) {
        plan.forEachTile(y.shape[1], channels, [&](const Slice &planes) {
            const Buffer result = plan.argument(plan.args.dst, y).slice(0, images).slice(1, planes);
            Buffer from = plan.argument(plan.args.src, x).slice(0, images).slice(1, planes);
            for (const CubicAxis &axis : axes) {
                Dims shape = from.shape;
                shape[axis.dim] = y.shape[axis.dim];
                const Buffer to = &axis == &axes.back() ? result : temporaryBeside(result, axis.weights.dtype, shape);
                resampleAlong(axis, to, from);
                from = to;
            }
        });
    });
    return plan.finish();
}

} // namespace infini::gathering
