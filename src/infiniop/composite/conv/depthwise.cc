// A depthwise convolution is a weighted sum of shifted views of the padded input.
#include "infiniop/composite/conv/decompose.h"
#include "infiniop/core/images.h"
#include "infiniop/elementwise/expr/expr.h"

namespace infini::conv {
namespace {

int64_t tapsOf(const Convolution &p) { return product(DimsView(p.w.shape).subspan(2)); }

// How much of the padded axis the windows cover.
int64_t coveredOf(const Convolution &p, int dim) {
    const gathering::Sliding &window = p.windows[dim - 2];
    return (p.y.shape[dim] - 1) * window.step + (window.size - 1) * window.dilation + 1;
}

Buffer paddedInput(const Convolution &p, const Buffer &y, Buffer x) {
    Dims shape = x.shape;
    for (int d = 2; d < x.rank(); ++d) shape[d] = coveredOf(p, d);
    Buffer padded = temporaryBeside(y, x.dtype, shape);
    Buffer inside = padded;
    for (int d = 2; d < x.rank(); ++d) {
        const int64_t padding = p.windows[d - 2].padding;
        const int64_t first = std::max<int64_t>(padding, 0);
        const int64_t count = std::max<int64_t>(std::min(shape[d], x.shape[d] + padding) - first, 0);
        inside = inside.slice(d, first, count);
        x = x.slice(d, first - padding, count);
    }
    if (inside.shape != shape) y.plan->fill(padded);
    y.plan->copy(inside, x);
    return padded;
}

} // namespace

bool suitsDepthwise(const Convolution &p) {
    constexpr int64_t kMostTaps = 64;
    constexpr int64_t kMostFiltersPerChannel = 4;
    constexpr double kMostGrowth = 4; // Of the input by its padding, which a large dilation could make huge.
    double covered = 1;
    for (int d = 2; d < p.x.rank(); ++d) covered *= static_cast<double>(coveredOf(p, d));
    const auto pixels = [](const Tensor &tensor) {
        return static_cast<double>(product(DimsView(tensor.shape).subspan(2)));
    };
    return p.groups > 1 && p.w.shape[1] == 1 && p.w.shape[0] / p.groups <= kMostFiltersPerChannel &&
           tapsOf(p) <= kMostTaps && covered <= kMostGrowth * (pixels(p.x) + pixels(p.y));
}

void addDepthwise(PlanBuilder<Args> &plan, const Convolution &p) {
    constexpr int64_t kTapsPerStep = 7; // Each has two of a step's 16 tensors.
    const auto byGroups = [&](const Buffer &buffer) {
        return buffer.unflattened(1, {p.groups, buffer.extent(1) / p.groups});
    };
    const Buffer y = plan.argument(plan.args.y, p.y);
    const Buffer x = paddedInput(p, y, plan.argument(plan.args.x, p.x));
    // As [taps, channels], so that a tap's weights are dense.
    const Buffer w = plan.stageInput(plan.argument(plan.args.w, withAxisLast(p.w, 0)), false).flattened(0, -2);
    Dims perChannel(y.rank(), 1);
    perChannel[1] = y.extent(1);

    const int64_t taps = tapsOf(p);
    const Buffer totals = byGroups(taps > kTapsPerStep ? temporaryBeside(y, kF32, y.shape) : y);
    Expr total = p.bias ? Expr(byGroups(plan.argument(plan.args.bias, broadcastBias(p)))) : Expr(0);
    for (int64_t tap = 0; tap < taps; ++tap) {
        if (tap > 0 && tap % kTapsPerStep == 0) {
            assign(totals, total);
            total = totals;
        }
        Buffer shifted = x;
        int64_t rest = tap;
        for (int d = x.rank() - 1; d >= 2; --d) {
            const gathering::Sliding &window = p.windows[d - 2];
            shifted =
                shifted.slice(d, rest % window.size * window.dilation, y.extent(d), y.extent(d) > 1 ? window.step : 1);
            rest /= window.size;
        }
        total = total + byGroups(shifted) * byGroups(w.select(0, tap).reshaped(perChannel));
    }
    assign(byGroups(y), total);
}

} // namespace infini::conv
