#include "infiniop/elementwise/expr/operations.h"

#include <limits>
#include <numeric>

namespace infini {
namespace {

using primitives::Gather;
using primitives::Gemm;
using primitives::Reduce;
using primitives::Scan;
using primitives::Scatter;
using primitives::Sort;

Buffer reduceAlong(Reduce::Operation operation, const Expr &value, int axis, Dtype dtype) {
    const Buffer x = asBuffer(value, dtype);
    Builder &plan = *x.plan;
    Buffer y = plan.temporaryLike(x.narrowed(axis, 1));
    if (x.empty()) {
        const Expr lowest =
            dtype == kI64 ? Expr(std::numeric_limits<int64_t>::min()) : Expr(-std::numeric_limits<double>::infinity());
        assign(y, operation == Reduce::kSum ? 0 : lowest);
    } else {
        plan.add(planOn(plan.device, Reduce{operation, y.transposed(axis, -1), x.transposed(axis, -1)}), y, x);
    }
    return y;
}

Dims commonShapeOf(DimsView a, DimsView b) {
    const std::optional<Dims> shape = broadcastShapes(a, b);
    if (!shape) fail(kInternal, "{} does not broadcast with {}", toString(a), toString(b));
    return *shape;
}

Dims joined(Dims first, DimsView second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

// A buffer whose first axes have become one, which steps through all the memory that they reach.
struct Slices {
    Slices(const Buffer &whole, const std::vector<Expr> &indices)
        : each(whole.shape.begin() + std::ssize(indices), whole.shape.end()) {
        int64_t unit = 0;
        for (size_t d = 0; d < indices.size(); ++d) unit = std::gcd(unit, whole.strides[d]);
        unit = std::max<int64_t>(unit, 1);
        int64_t lowest = 0;
        int64_t extent = 1;
        for (size_t d = 0; d < indices.size(); ++d) {
            const int64_t step = whole.strides[d] / unit;
            lowest += std::min<int64_t>(step * (whole.shape[d] - 1), 0);
            extent += std::abs(step) * (whole.shape[d] - 1);
            const Expr clamped = clamp(indices[d], 0, whole.shape[d] - 1);
            number = number + clamped * step;
            isInside = isInside && equal(clamped, indices[d]);
        }
        number = number - lowest;
        view = whole.with(
            {whole.dtype, joined({extent}, each), joined({unit}, DimsView(whole.strides).subspan(indices.size()))},
            lowest * unit);
    }

    Dims each;
    Buffer view;
    Expr number = 0, isInside = 1;
};

Buffer listOf(Builder &plan, const Expr &indices) {
    const Buffer list = plan.temporary(kI64, indices.shape());
    assign(list, indices);
    return list.flattened();
}

// The result is [list, the other axes of x].
Buffer gatherSlices(const Buffer &x, const Buffer &list, const IndexRange &range) {
    Builder &plan = *list.plan;
    Buffer y = plan.temporaryLike(x.narrowed(0, list.shape[0]));
    if (!y.empty()) plan.add(planOn(plan.device, Gather{y, x, range}), y, x, list);
    return y;
}

bool isRowMajor(const Buffer &c) {
    return c.hasDenseRows() && std::ranges::min(c.strides) >= 0 &&
           (c.extent(-2) == 1 || c.strides.end()[-2] >= c.extent(-1));
}

// NOLINTNEXTLINE(misc-no-recursion): once for each leading axis
void multiplyBatches(const Buffer &c, const Buffer &a, const Buffer &b, float alpha, float beta) {
    Builder &plan = *c.plan;
    if (!c.canFlatten(0, -3) || !a.canFlatten(0, -3) || !b.canFlatten(0, -3)) {
        // The shorter of the outer and the inner batch axis becomes a loop.
        const int axis = c.extent(0) <= c.extent(-3) ? 0 : -3;
        return plan.repeat(c.extent(axis), [&](const Slice &turn) {
            multiplyBatches(c.select(axis, turn), a.select(axis, turn), b.select(axis, turn), alpha, beta);
        });
    }
    plan.addStep(planOn(plan.device, Gemm{c.flattened(0, -3), a.flattened(0, -3), b.flattened(0, -3)}),
                 {c.location, a.location, b.location},
                 [=, c = c.location, a = a.location, b = b.location](const Frame &frame) {
                     return Gemm::Args{frame[c], frame[a], frame[b], alpha, beta};
                 });
}

DimsView batchesOf(const Dims &shape) { return DimsView(shape).first(shape.size() - 2); }

} // namespace

Buffer sumAlong(const Expr &x, int axis, Dtype dtype) { return reduceAlong(Reduce::kSum, x, axis, dtype); }
Buffer maxAlong(const Expr &x, int axis, Dtype dtype) { return reduceAlong(Reduce::kMax, x, axis, dtype); }

Buffer scanAlong(Scan::Operation operation, const Expr &x, int axis, Dtype dtype) {
    const Buffer terms = asBuffer(x, kFloats.has(dtype) ? computeTypeOf(dtype) : kF64);
    Builder &plan = *terms.plan;
    const Buffer totals = plan.temporaryLike(terms);
    if (!terms.empty())
        plan.add(planOn(plan.device, Scan{operation, totals.transposed(axis, -1), terms.transposed(axis, -1)}), totals,
                 terms);
    return asBuffer(totals, dtype);
}

Buffer argsort(const Expr &keys) {
    const Buffer dense = evaluate(keys, kI64);
    Builder &plan = *dense.plan;
    Buffer positions = plan.temporaryLike(dense);
    if (!dense.empty())
        plan.add(planOn(plan.device, Sort{dense.elements() / dense.extent(-1), dense.extent(-1)}), positions, dense);
    return positions;
}

Expr sortKeyOf(const Buffer &x) {
    constexpr int64_t kGreatest = std::numeric_limits<int64_t>::max();
    if (x.dtype == INFINI_DTYPE_U64) return x.viewedAs(kI64) ^ ~kGreatest;
    if (!kFloats.has(x.dtype)) return x;
    const int bytes = sizeOf(x.dtype);
    const Expr bits = x.viewedAs(bytes == 8 ? kI64 : (bytes == 4 ? kI32 : INFINI_DTYPE_I16));
    const Expr magnitude = bits & (kGreatest >> (64 - 8 * bytes));
    return where(equal(x, x), where(bits < 0, -magnitude, magnitude), kGreatest);
}

Buffer gather(const Buffer &x, const std::vector<Expr> &indices) {
    Builder &plan = *x.plan;
    const Slices slices(x, indices);
    const Dims shape = joined(slices.number.shape(), slices.each);
    if (x.empty()) {
        Buffer zeros = plan.temporary(x.dtype, shape);
        plan.fill(zeros);
        return zeros;
    }
    return gatherSlices(slices.view, listOf(plan, slices.number), {0, slices.view.shape[0] - 1}).reshaped(shape);
}

// NOLINTNEXTLINE(misc-no-recursion): once
void scatter(Scatter::Operation operation, const Buffer &y, const std::vector<Expr> &indices, const Expr &updates) {
    if (y.empty()) return;
    Builder &plan = *y.plan;
    if (operation != Scatter::kStore && !y.canFlatten(0, static_cast<int>(indices.size()) - 1)) {
        const Buffer dense = evaluate(y, y.dtype);
        scatter(operation, dense, indices, updates);
        return plan.copy(y, dense);
    }
    const Slices slices(y, indices);
    const Buffer list = listOf(plan, where(slices.isInside, slices.number, slices.view.shape[0]));
    if (list.empty()) return;
    const Buffer values = plan.temporary(y.dtype, joined(slices.number.shape(), slices.each));
    assign(values, updates);
    plan.add(planOn(plan.device, Scatter{operation, slices.view, values.reshaped(joined(list.shape, slices.each))}),
             slices.view, values, list);
}

Buffer gatherFromAddresses(const Expr &addresses, Dtype dtype, int64_t count) {
    constexpr int64_t kOrigin = 16; // Not null, and aligned for every dtype.
    constexpr int64_t kExtent = int64_t{1} << 57;
    const Buffer list = evaluate(floorDivide(addresses - kOrigin, sizeOf(dtype)), kI64);
    const Buffer memory = Buffer{{}, list.plan, {.bytes = kOrigin}}.with({dtype, {kExtent, count}, {1, 1}});
    return gatherSlices(memory, list.flattened(), indexRange(list.plan->device, "an address", 0, kExtent - 1))
        .reshaped(joined(list.shape, Dims{count}));
}

// Gather is the primitive that reports. Every index names the same byte here.
void require(const IndexRange &range, const Expr &indices, const Expr &used) {
    IndexRange widened = range;
    // An index that is not in use needs a value that passes, which an empty range has only as padding.
    const bool isEmpty = range.most < range.least;
    if (isEmpty && range.padding.most < range.padding.least) widened.padding = {INT64_MIN, INT64_MIN};
    const Buffer list = evaluate(where(used, indices, isEmpty ? widened.padding.least : range.least), kI64).flattened();
    const auto extent = std::clamp<__int128>(static_cast<__int128>(range.most) - range.least + 1, 1, INT64_MAX);
    const Buffer source = list.with({INFINI_DTYPE_U8, {static_cast<int64_t>(extent)}, {0}});
    gatherSlices(source, list, widened);
}

void requireSegments(const IndexRange &range, const Expr &firsts, const Expr &ends) {
    require(range, firsts);
    require(range, ends);
    IndexRange none = range;
    none.least = range.most + 1;
    require(none, ends, ends < firsts);
}

void matmulInto(const Buffer &c, const Expr &a, const Expr &b, float alpha, float beta) {
    if (c.empty()) return;
    if (a.shape().back() == 0) return assign(c, beta == 0 ? 0 : c * beta);
    const auto batched = [&](const Expr &value) {
        const Buffer matrices = asBuffer(value, c.dtype);
        return matrices.expanded(joined(joined({1}, batchesOf(c.shape)), DimsView(matrices.shape).last(2)));
    };
    const Buffer result = isRowMajor(c) ? c : (beta == 0 ? c.plan->temporaryLike(c) : evaluate(c, c.dtype));
    multiplyBatches(result.unsqueezed(0), batched(a), batched(b), alpha, beta);
    if (!isRowMajor(c)) c.plan->copy(c, result);
}

Buffer matmul(const Expr &a, const Expr &b, Dtype dtype) {
    const Buffer left = asBuffer(a, dtype);
    const Dims batches = commonShapeOf(batchesOf(a.shape()), batchesOf(b.shape()));
    Buffer c = left.plan->temporary(dtype, joined(batches, Dims{left.extent(-2), b.shape().back()}));
    matmulInto(c, left, b);
    return c;
}

} // namespace infini
