// Cubic convolution (Keys, 1981), an axis at a time: each output gathers four neighbours and takes their weighted sum.
#include "infiniop/index/gather/cubic.h"

#include "common/arithmetic.h"
#include "infiniop/core/images.h"
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/rows/rows.h"

namespace infini::gathering {
namespace {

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

// Calls body(tileOf), where tileOf(buffer) is some of its images and channels.
template <class Body> void forEachTileOfPlanes(Builder &plan, const Tensor &y, int64_t elementsEach, const Body &body) {
    const int64_t channels = tileSizeFor(y.shape[1], elementsEach);
    plan.forEachTile(y.shape[0], tileSizeFor(y.shape[0], elementsEach * channels), [&](const Slice &images) {
        plan.forEachTile(y.shape[1], channels, [&](const Slice &planes) {
            body([&](const Buffer &whole) { return whole.slice(0, images).slice(1, planes); });
        });
    });
}

void decompose(BuilderFor<Cubic> &plan, const Cubic &p) {
    const int64_t pixels = product(DimsView(p.y.shape).subspan(2));
    forEachTileOfPlanes(plan, p.y, kCubicTaps * std::min(pixels, kTileElements), [&](const auto &tileOf) {
        const Buffer y = tileOf(plan.argument(plan.args.y, p.y));
        const Buffer x = tileOf(plan.argument(plan.args.x, p.x));
        const Buffer sources = plan.argument(plan.args.sources, p.sources);
        const Buffer weights = plan.argument(plan.args.weights, p.weights);
        Dims shape = y.shape;
        shape[0] *= kCubicTaps;
        const Buffer taps = temporaryBeside(y, x.dtype, shape).unflattened(0, {kCubicTaps, y.shape[0]});
        plan.add(rows::planGatherAlong(plan.device, taps, x.unsqueezed(0), sources.expanded(taps.shape), p.dim + 1),
                 taps, x, sources);
        Expr sum = taps.select(0, 0) * weights.select(0, 0);
        for (int tap = 1; tap < kCubicTaps; ++tap) sum = sum + taps.select(0, tap) * weights.select(0, tap);
        assign(y, sum);
    });
}

} // namespace

Plan<Args> planCubic(const Device &device, const Tensor &y, const Tensor &x, bool alignsCorners,
                     const Factors &factors) {
    constexpr int64_t kTilesAtATime = 4; // Fewer would leave a GPU waiting for launches.
    constexpr int64_t kMostPixels = kTilesAtATime * kTileElements;
    PlanBuilder<Args> plan(device);
    // The last axis, whose gather moves single elements, comes first: an image that grows is then still small.
    std::vector<CubicAxis> axes;
    int64_t pixels = 1;
    for (int d = x.rank() - 1; d >= 2; --d) {
        pixels = std::min(pixels * std::min(std::max(x.shape[d], y.shape[d]), kMostPixels), kMostPixels);
        if (y.shape[d] != x.shape[d] || (!alignsCorners && factors[d - 2] > 1))
            axes.push_back(cubicAxisOf(plan, y, x, d, alignsCorners, factors[d - 2]));
    }
    if (axes.empty()) return copy::planCopy(device, y, x);

    forEachTileOfPlanes(plan, y, ceilDiv(pixels, kTilesAtATime), [&](const auto &tileOf) {
        const Buffer result = tileOf(plan.argument(plan.args.dst, y));
        Buffer from = tileOf(plan.argument(plan.args.src, x));
        for (const CubicAxis &axis : axes) {
            Dims shape = from.shape;
            shape[axis.dim] = y.shape[axis.dim];
            const Buffer to = &axis == &axes.back() ? result : temporaryBeside(result, axis.weights.dtype, shape);
            plan.add(planOn(device, Cubic{to, from, axis.sources, axis.weights, axis.dim}), to, from, axis.sources,
                     axis.weights);
            from = to;
        }
    });
    return plan.finish();
}

} // namespace infini::gathering

DECOMPOSITION(gathering, Cubic)
