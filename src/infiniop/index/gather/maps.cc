#include "infiniop/index/gather/maps.h"

#include "infiniop/core/builder.h"
#include "infiniop/index/gather/walk.h"

namespace infini::gathering {
namespace {

Walk walkOf(const Tensor &y, Dims xStrides, std::span<const Map> maps) {
    std::vector<Axis> axes;
    std::vector<Dims> strides{y.strides, std::move(xStrides)};
    for (const Map &map : maps) {
        axes.push_back(map.axis);
        strides.emplace_back(y.rank());
        for (const auto &[dim, step] : {std::pair(map.dim, map.step), std::pair(map.tapDim, map.dilation)}) {
            if (step == 0) continue;
            strides.back()[dim] = step;
            strides[Walk::kX][dim] = 0;
        }
    }
    return {axes, Loop(y.shape, std::vector<DimsView>(strides.begin(), strides.end()))};
}

bool isOneWindow(const Map &map, const Tensor &y) {
    const Axis &axis = map.axis;
    return axis.rule == Rule::kConstant && y.shape[map.dim] == 1 && axis.shift == 0 && axis.size == axis.extent;
}

// Global pooling then reads one long run, rather than many short ones.
void mergeWholeWindows(std::vector<Map> &maps, const Tensor &y) {
    for (size_t k = maps.size(); k-- > 1;) {
        Axis &outer = maps[k - 1].axis;
        const Axis &inner = maps[k].axis;
        if (!isOneWindow(maps[k - 1], y) || !isOneWindow(maps[k], y) || outer.stride != inner.stride * inner.extent)
            continue;
        outer.stride = inner.stride;
        outer.size = outer.extent *= inner.extent;
        outer.divisor *= inner.divisor;
        maps.erase(maps.begin() + static_cast<ptrdiff_t>(k));
    }
}

// Cuts the outer axes first, which keeps the runs long. Returns whether it cut any.
bool cutLongWindows(std::vector<Map> &maps) {
    int64_t room = Blend::kMostTaps;
    bool cut = false;
    for (size_t k = maps.size(); k-- > 0;) {
        Axis &axis = maps[k].axis;
        if (const int64_t taps = tapsOf(axis); taps > room) {
            axis.parts = ceilDiv(taps, room);
            axis.partSize = ceilDiv(taps, axis.parts);
            cut = true;
        }
        room /= tapsOf(axis);
    }
    return cut;
}

} // namespace

Axis windowAxis(const Tensor &x, int dim, const Sliding &window) {
    Axis axis{Rule::kConstant, x.shape[dim], x.strides[dim], window.step, -window.padding};
    axis.size = axis.divisor = window.size;
    return axis;
}

Plan<Args> through(const Device &device, const Tensor &temporary, Plan<Args> first, Plan<Args> second) {
    PlanBuilder<Args> plan(device);
    const Buffer between = plan.temporaryLike(temporary);
    const Tensor address{temporary.dtype}; // The two plans know the layouts.
    plan.add(std::move(first), between, plan.argument(plan.args.src, address));
    plan.add(std::move(second), plan.argument(plan.args.dst, address), between);
    return plan.finish();
}

Plan<Args> planPick(const Device &device, const Tensor &y, Dims xStrides, std::span<const Map> maps, uint64_t bits) {
    if (maps.empty()) return copy::planCopy(device, y, {y.dtype, y.shape, std::move(xStrides)});
    return planOn(device, Pick{sizeOf(y.dtype), walkOf(y, std::move(xStrides), maps), bits});
}

// NOLINTNEXTLINE(misc-no-recursion): each level shortens the windows by a factor of about kMostTaps
Plan<Args> planBlend(const Device &device, Tensor y, const Tensor &x, std::vector<Map> maps, bool maximum) {
    if (maps.empty()) return copy::planCopy(device, y, x);
    mergeWholeWindows(maps, y);
    if (!cutLongWindows(maps)) return planOn(device, Blend{y.dtype, x.dtype, maximum, walkOf(y, x.strides, maps)});

    // Parts share a long window between threads, and keep its sum accurate. A second pass reduces them.
    Dims shape = y.shape;
    int64_t count = y.elements();
    for (const Map &map : maps) {
        REQUIRE(!__builtin_mul_overflow(count, map.axis.parts, &count), kBadShape,
                "the windows hold over 2^63 elements in all");
        shape[map.dim] *= map.axis.parts;
    }
    const Tensor parts = Tensor::dense(computeTypeOf(x.dtype), shape);
    std::vector<Map> ofParts;
    for (const Map &map : maps) {
        const int64_t size = map.axis.parts;
        if (size == 1) continue;
        ofParts.push_back({{Rule::kConstant, shape[map.dim], parts.strides[map.dim], size, 0, 1, size}, map.dim});
    }
    return through(device, parts, planOn(device, Blend{parts.dtype, x.dtype, maximum, walkOf(parts, x.strides, maps)}),
                   planBlend(device, std::move(y), parts, ofParts, maximum));
}

} // namespace infini::gathering
