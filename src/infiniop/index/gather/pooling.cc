#include "infiniop/index/gather/pooling.h"

#include "infiniop/core/images.h"
#include "infiniop/elementwise/copy/value.h"
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/index/gather/maps.h"

#include <limits>

namespace infini::gathering {
namespace {

Dims pooledShapeOf(Named x, const Pooling &pooling) {
    constexpr int64_t kMostSetting = (int64_t{1} << 31) - 1;
    Dims shape = x.tensor->shape;
    size_t dim = shape.size() - pooling.windows.size();
    for (const auto &[size, step, padding, dilation] : pooling.windows) {
        REQUIRE(std::min({size, step, dilation}) > 0 && std::max({size, step, dilation}) <= kMostSetting, kBadParam,
                "on axis {} the kernel size is {}, the stride {} and the dilation {}; need 1 to 2^31 - 1", dim, size,
                step, dilation);
        REQUIRE(padding >= 0 && padding <= size / 2, kBadParam,
                "on axis {} the padding is {}; need 0 to half of the kernel size {}", dim, padding, size);
        const __int128 starts = __int128{shape[dim]} + padding; // No window starts in the padding at the end.
        const __int128 room =
            starts + padding - __int128{dilation} * (size - 1) - 1 + (pooling.ceilMode ? step - 1 : 0);
        REQUIRE(shape[dim] > 0 && room >= 0, kBadShape,
                "a kernel of size {} and dilation {} does not fit axis {} of {} of shape {} with padding {}", size,
                dilation, dim, x.name, x.tensor->shape, padding);
        const __int128 last = room / step;
        shape[dim++] = static_cast<int64_t>(pooling.ceilMode && last * step >= starts ? last : last + 1);
    }
    return shape;
}

// Windows without dilation. A mean divides by the whole size.
Plan<Args> planWindowBlend(const Device &device, const Tensor &y, const Tensor &x, std::span<const Sliding> windows,
                           bool maximum) {
    std::vector<Map> maps;
    int dim = x.rank() - static_cast<int>(windows.size());
    for (const Sliding &window : windows) {
        const bool converts = maps.empty() && dim + 1 == x.rank() && y.dtype != x.dtype; // A copy would not.
        if (window.size > 1 || window.step > 1 || converts) maps.push_back({windowAxis(x, dim, window), dim});
        ++dim;
    }
    return planBlend(device, y, x, maps, maximum);
}

// One axis at a time: the taps of its windows are copied out, with -inf for the padding, and then reduced.
void addDilatedMaxima(PlanBuilder<Args> &plan, const Tensor &y, const Tensor &x, std::span<const Sliding> windows) {
    constexpr double kLowest = -std::numeric_limits<double>::infinity();
    Buffer from = plan.argument(plan.args.src, x);
    int dim = x.rank() - static_cast<int>(windows.size());
    for (const Sliding &window : windows) {
        Dims shape = from.shape;
        shape[dim] = y.shape[dim];
        const Buffer to = dim + 1 == x.rank() ? plan.argument(plan.args.dst, y) : plan.temporary(y.dtype, shape);
        shape.insert(shape.begin(), window.size);
        const Buffer taps = plan.temporary(y.dtype, shape);
        const Axis axis{Rule::kConstant, from.shape[dim], from.strides[dim], 1, -window.padding};
        plan.add(planPick(plan.device, taps, from.unsqueezed(0).strides,
                          std::array{Map{axis, dim + 1, window.step, 0, window.dilation}},
                          fill::convert(&kLowest, kF64, y.dtype)[0]),
                 taps, from);
        plan.add(planBlend(plan.device, to.unsqueezed(0), taps, {{windowAxis(taps, 0, {window.size, 1, 0}), 0}}, true),
                 to, taps);
        from = to;
        ++dim;
    }
}

bool dividesByWholeWindows(const Tensor &y, const Tensor &x, const Pooling &pooling) {
    size_t dim = x.rank() - pooling.windows.size();
    for (const Sliding &window : pooling.windows) {
        const bool overhangs = (y.shape[dim] - 1) * window.step + window.size > x.shape[dim] + 2 * window.padding;
        if (overhangs || (window.padding > 0 && !pooling.countsPadding)) return false;
        ++dim;
    }
    return pooling.divisor == 0;
}

// The means over whole windows, corrected by a factor for each place.
void addUnevenMeans(PlanBuilder<Args> &plan, const Tensor &y, const Tensor &x, const Pooling &pooling) {
    const Buffer result = plan.argument(plan.args.dst, y);
    const Buffer means = temporaryBeside(result, computeTypeOf(y.dtype), y.shape);
    plan.add(planWindowBlend(plan.device, means, x, pooling.windows, false), means, plan.argument(plan.args.src, x));
    double taps = 1;
    Expr divisor = 1.0;
    int dim = x.rank() - static_cast<int>(pooling.windows.size());
    for (const Sliding &window : pooling.windows) {
        const int64_t counted = pooling.countsPadding ? window.padding : 0;
        const Expr first = iota(plan, y.shape[dim], x.rank() - 1 - dim) * window.step - window.padding;
        divisor = divisor * (minimum(first + window.size, x.shape[dim] + counted) - maximum(first, -counted));
        taps *= static_cast<double>(window.size);
        ++dim;
    }
    const Expr factor = pooling.divisor != 0 ? Expr(taps / static_cast<double>(pooling.divisor))
                                             : Expr(evaluate(taps / divisor, means.dtype));
    assign(result, means * factor);
}

} // namespace

Plan<Args> planPooling(const Device &device, Named y, Named x, const Pooling &pooling) {
    requireDtype(x, kFloats);
    requireSameDtype(x, {y});
    requireShape(y, pooledShapeOf(x, pooling), x);
    if (y.tensor->empty()) return {};
    const bool dilates =
        std::ranges::any_of(pooling.windows, [](const Sliding &window) { return window.dilation > 1; });
    if (pooling.maximum ? !dilates : dividesByWholeWindows(*y.tensor, *x.tensor, pooling))
        return planWindowBlend(device, *y.tensor, *x.tensor, pooling.windows, pooling.maximum);
    PlanBuilder<Args> plan(device);
    if (pooling.maximum) {
        addDilatedMaxima(plan, *y.tensor, *x.tensor, pooling.windows);
    } else {
        addUnevenMeans(plan, *y.tensor, *x.tensor, pooling);
    }
    return plan.finish();
}

} // namespace infini::gathering
