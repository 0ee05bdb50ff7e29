// The index maps of index_maps-device.h, as expressions.
#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/index/gather/walk.h"

#include <bit>
#include <limits>

namespace infini::gathering {
namespace {

// A walk as arrays of the shape [dimensions that no axis maps..., those that one does..., taps].
class Arrays {
public:
    Arrays(Builder &plan, const Walk &walk) : positions(walk.axes.size(), iota(plan, 1)) {
        std::vector<Loop::Dim> mapped{{}};
        for (const Loop::Dim &dim : walk.loop.dims()) {
            const auto steps = std::span(dim.strides).subspan(Walk::kPosition, walk.axes.size());
            const auto step = std::ranges::find_if(steps, [](int64_t own) { return own != 0; });
            if (step == steps.end()) {
                unmapped_.insert(unmapped_.begin(), dim);
                continue;
            }
            Expr &position = positions[step - steps.begin()];
            position = position + iota(plan, dim.extent, static_cast<int>(mapped.size())) * *step;
            mapped.insert(mapped.begin(), dim);
        }
        all_ = unmapped_;
        all_.insert(all_.end(), mapped.begin(), mapped.end());
    }

    Tensor output(Dtype dtype) const { return extended({dtype}, all_, Walk::kY); }

    // `x` has the axes that the coordinates are on.
    Buffer read(const Buffer &x, const std::vector<Expr> &coordinates) const {
        Buffer values = gather(x.with(extended(x, unmapped_, Walk::kX)), coordinates);
        for (Dims *dims : {&values.shape, &values.strides})
            std::rotate(dims->begin(), dims->end() - std::ssize(unmapped_), dims->end());
        return values;
    }

    std::vector<Expr> positions; // On each axis.

private:
    static Tensor extended(Tensor tensor, const std::vector<Loop::Dim> &dims, int operand) {
        for (const Loop::Dim &dim : dims) {
            tensor.shape.push_back(dim.extent);
            tensor.strides.push_back(dim.strides[operand]);
        }
        return tensor;
    }

    std::vector<Loop::Dim> unmapped_, all_;
};

Tensor layoutOfAxes(Dtype dtype, const Walk &walk) {
    Tensor layout{dtype};
    for (const Axis &axis : walk.axes) {
        layout.shape.push_back(axis.extent);
        layout.strides.push_back(axis.stride);
        if (axis.rule != Rule::kInterleave) continue;
        layout.shape.push_back(axis.denominator);
        layout.strides.push_back(axis.planeStride);
    }
    return layout;
}

// It may lie beyond the ends of the axis, to which a gather clamps it.
Expr coordinateOf(const Axis &axis, const Expr &position) {
    Expr at = position + axis.shift;
    const int64_t last = axis.extent - 1;
    switch (axis.rule) {
    case Rule::kReflect: return last - math::abs(last - math::abs(at));
    case Rule::kCircular: return at % axis.extent;
    case Rule::kNearest: return cast((cast(at, kF32) + axis.centre) * axis.ratio, kI64);
    case Rule::kInterleave: return floorDivide(position, axis.denominator);
    default: return at;
    }
}

void decompose(BuilderFor<Pick> &plan, const Pick &pick) {
    const Dtype word = dtypeOf(IndexType{pick.elementBytes, true});
    const Arrays arrays(plan, pick.walk);
    std::vector<Expr> coordinates;
    Expr isInside = 1;
    for (size_t k = 0; k < pick.walk.axes.size(); ++k) {
        const Axis &axis = pick.walk.axes[k];
        const Expr at = coordinates.emplace_back(coordinateOf(axis, arrays.positions[k]));
        if (axis.rule == Rule::kInterleave) coordinates.push_back(arrays.positions[k] % axis.denominator);
        isInside = isInside && at >= 0 && at < axis.extent;
    }
    const Buffer values = arrays.read(plan.argument(plan.args.src, layoutOfAxes(word, pick.walk)), coordinates);
    assign(plan.argument(plan.args.dst, arrays.output(word)),
           pick.walk.axes[0].rule == Rule::kConstant ? where(isInside, values, pick.bits) : values);
}

struct Windows {
    Expr begin = 0, end = 0;
    Expr firstWeight = 1, laterWeight = 1;
    Expr divisor = 1;
};

Windows windowsOf(const Axis &axis, const Expr &position) {
    const Expr start = floorDivide(position, axis.parts) * axis.scale + axis.shift;
    Windows windows;
    if (axis.rule == Rule::kLinear) {
        windows.begin = floorDivide(maximum(start, 0), axis.denominator);
        const Expr beyond = where(windows.begin + 1 < axis.extent, maximum(start, 0) % axis.denominator, 0);
        windows.end = windows.begin + 1 + (beyond > 0);
        windows.firstWeight = (axis.denominator - beyond) / axis.denominator;
        windows.laterWeight = beyond / axis.denominator;
    } else if (axis.rule == Rule::kAdaptive) {
        windows.begin = floorDivide(start, axis.denominator);
        windows.end = floorDivide(start + (axis.scale + axis.denominator - 1), axis.denominator);
        windows.divisor = windows.end - windows.begin;
    } else {
        windows.begin = clamp(start, 0, axis.extent);
        windows.end = clamp(start + axis.size, 0, axis.extent);
        windows.divisor = axis.divisor;
    }
    if (axis.parts > 1) windows.begin = windows.begin + position % axis.parts * axis.partSize;
    return windows;
}

// Takes as many taps of every window at a time as make a tile. Totals are F64, since a tile may have only one.
void decompose(BuilderFor<Blend> &plan, const Blend &blend) {
    const std::vector<Axis> &axes = blend.walk.axes;
    const Arrays arrays(plan, blend.walk);
    const Buffer x = plan.argument(plan.args.src, layoutOfAxes(blend.xType, blend.walk));
    const Buffer y = plan.argument(plan.args.dst, arrays.output(blend.yType));
    std::vector<Windows> windows;
    Expr divisor = 1.0;
    for (size_t k = 0; k < axes.size(); ++k)
        divisor = divisor * windows.emplace_back(windowsOf(axes[k], arrays.positions[k])).divisor;

    const double neutral = blend.maximum ? -std::numeric_limits<double>::infinity() : 0;
    const Buffer totals = plan.temporary(kF64, y.shape);
    plan.fill(totals, std::bit_cast<uint64_t>(neutral));
    const int64_t taps = tapsOf(blend.walk);
    plan.forEachTile(taps, tileSizeFor(taps, y.elements()), [&](const Slice &tile) {
        std::vector<Expr> coordinates;
        Expr weight = 1;
        Expr rest = positionsOf(tile);
        for (size_t k = 0; k < axes.size(); ++k) {
            const Windows &window = windows[k];
            const Expr tap = rest % tapsOf(axes[k]);
            rest = floorDivide(rest, tapsOf(axes[k]));
            const Expr at = coordinates.emplace_back(window.begin + tap);
            weight = weight * where(at < window.end, where(tap > 0, window.laterWeight, window.firstWeight), 0);
        }
        const Buffer weights = evaluate(weight, kF64);
        const Expr terms = where(weights > 0, arrays.read(x, coordinates) * weights, neutral);
        assign(totals, blend.maximum ? maximum(totals, maxAlong(terms, -1, kF64)) : totals + sumAlong(terms, -1, kF64));
    });
    assign(y, blend.maximum ? totals : totals / divisor);
}

void decompose(BuilderFor<Take> &plan, const Take &take) {
    const Dtype word = wordOfSize(take.elementBytes);
    const Buffer indices = plan.argument(plan.args.indices, tensorOf(dtypeOf(take.indexType), take.points, 1));
    require(take.range, indices);
    const Buffer x = plan.argument(plan.args.x, tensorOf(word, take.elements, 1, {Loop::Dim{}}));
    const Dims strides = denseStrides(x.shape);
    // Division rounds down, so a negative index counts from the end.
    std::vector<Expr> coordinates;
    coordinates.reserve(x.rank());
    for (int d = 0; d < x.rank(); ++d) coordinates.push_back(floorDivide(indices, strides[d]) % x.shape[d]);
    plan.copy(plan.argument(plan.args.y, tensorOf(word, take.points, 0)), gather(x, coordinates));
}

void decompose(BuilderFor<Grid> &plan, const Grid &grid) {
    const Buffer theta = plan.argument(plan.args.src, grid.theta).unsqueezed(1).unsqueezed(1);
    const auto centresOf = [&](const Side &side, int trailing) {
        return (2 * iota(plan, side.pixels, trailing) + (1 - side.pixels)) * side.halfStep;
    };
    assign(plan.argument(plan.args.dst, theta.dtype, {theta.extent(0), grid.height.pixels, grid.width.pixels, 2}),
           theta.select(-1, 0) * centresOf(grid.width, 1) +
               (theta.select(-1, 1) * centresOf(grid.height, 2) + theta.select(-1, 2)));
}

} // namespace
} // namespace infini::gathering

DECOMPOSITION(gathering, Pick)
DECOMPOSITION(gathering, Blend)
DECOMPOSITION(gathering, Take)
DECOMPOSITION(gathering, Grid)
