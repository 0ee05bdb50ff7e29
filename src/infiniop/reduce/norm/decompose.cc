// A tile of rows is widened to F64, and then measured and rescaled in place.
#include "infiniop/reduce/norm/normalize.h"
#include "infiniop/reduce/squares.h"
#include "infiniop/reduce/tiles.h"

#include <cmath>
#include <limits>

namespace infini::norm {
namespace {

// Pairwise, in an order that the width alone decides. That of the Reduce primitive may depend on the batch too.
Buffer sumOfRows(const Expr &terms) {
    const Buffer sums = evaluate(terms, kF64);
    for (int64_t count = sums.extent(-1); count > 1; count -= count / 2) {
        const Buffer front = sums.slice(-1, 0, count / 2);
        assign(front, front + sums.slice(-1, count - count / 2, count / 2));
    }
    return evaluate(sums.slice(-1, 0, 1), kF64);
}

Expr softmaxOf(const Buffer &x, Kind kind) {
    const Expr centred = x - maxAlong(x, -1, kF64);
    const Buffer sum = sumOfRows(math::exp(centred));
    return kind == Kind::kSoftmax ? math::exp(centred) / sum : centred - math::log(sum);
}

// Returns the factor by which it has multiplied each row. Beside any epsilon but 0, what underflows is negligible.
Expr bringIntoRange(const Buffer &x, Dtype stored, double epsilon) {
    if (stored != kF64) return 1.0;
    const Buffer scale = reduction::scaleForSquares(maximum(maxAlong(math::abs(x), -1, kF64), std::sqrt(epsilon)));
    assign(x, x * scale);
    return scale;
}

struct Standardized {
    Expr values, deviation;
};

Standardized standardize(const Buffer &x, const Expr &scale, double epsilon) {
    const int64_t width = x.extent(-1);
    // The second pass takes away what the rounding of a large mean has left.
    for (int pass = 0; pass < 2; ++pass) assign(x, x - sumOfRows(x) / width);
    const Expr variance = sumOfRows(x * x) / width;
    const Expr unit = where(variance > 0, scale, 1.0); // Where epsilon is all there is, it must not underflow.
    const Expr deviation = math::sqrt(variance + epsilon * unit * unit);
    return {x / deviation, deviation / unit};
}

Expr divisorOf(const Buffer &x, Kind kind, const Expr &scale, double epsilon) {
    if (kind == Kind::kRmsNorm) return math::sqrt(sumOfRows(x * x) / x.extent(-1) + epsilon * scale * scale);
    return maximum(kind == Kind::kL1Norm ? sumOfRows(math::abs(x)) : math::sqrt(sumOfRows(x * x)), epsilon * scale);
}

// Calls body(slices of the leading axes) for tiles of whole rows.
void forEachTileOfRows(const Buffer &x, const std::function<void(const reduction::Slices &)> &body) {
    reduction::forEachTile(*x.plan, {x.shape.begin(), x.shape.end() - 1}, tileSizeFor(kTileElements, x.extent(-1)),
                           body);
}

Expr isVisible(Builder &plan, const Rows &rows, const reduction::Slices &tile) {
    const Tensor more = tensorOf(kI64, rows.loop, kMoreVisible);
    Expr visible = rows.firstVisible;
    for (int d = 0; d < more.rank(); ++d) {
        if (more.strides[d] != 0) visible = visible + positionsOf(tile[d], more.rank() - d) * more.strides[d];
    }
    return iota(plan, rows.width) < visible;
}

Buffer operandOf(BuilderFor<Rows> &plan, const Rows &rows, Role role) {
    if (role == kWeight || role == kBias) return plan.argument(plan.args.of[role], rows.weightDtype, {rows.width});
    Loop::Dim row{role == kDeviation ? 1 : rows.width};
    row.strides[role] = 1;
    return plan.argument(plan.args.of[role], tensorOf(rows.dtype, rows.loop, role, {row}));
}

void normalizeTile(BuilderFor<Rows> &plan, const Rows &rows, const reduction::Slices &tile) {
    const auto at = [&](Role role) { return reduction::sliced(operandOf(plan, rows, role), tile); };
    // From here on the inputs are not read, so the outputs may replace them.
    const Buffer x = evaluate(rows.has(kAddend) ? cast(at(kX), kF64) + at(kAddend) : Expr(at(kX)), kF64);
    if (rows.has(kAddend) && rows.has(kSide)) assign(at(kSide), x);

    if (rows.kind == Kind::kSoftmax || rows.kind == Kind::kLogSoftmax) {
        if (!rows.causal) return assign(at(kY), softmaxOf(x, rows.kind));
        const Expr visible = isVisible(plan, rows, tile);
        assign(x, where(visible, x, -std::numeric_limits<double>::infinity()));
        return assign(at(kY), where(visible, softmaxOf(x, rows.kind), 0));
    }

    const Expr scale = bringIntoRange(x, rows.dtype, rows.epsilon);
    Expr y = x;
    if (rows.kind == Kind::kLayerNorm) {
        const Standardized standardized = standardize(x, scale, rows.epsilon);
        y = standardized.values;
        if (rows.has(kDeviation)) assign(at(kDeviation), standardized.deviation);
    } else {
        y = x / divisorOf(x, rows.kind, scale, rows.epsilon);
    }
    if (!rows.has(kAddend) && rows.has(kSide)) assign(at(kSide), y);
    if (rows.has(kWeight)) y = y * operandOf(plan, rows, kWeight);
    if (rows.has(kBias)) y = y + operandOf(plan, rows, kBias);
    assign(at(kY), y);
}

void decompose(BuilderFor<Rows> &plan, const Rows &rows) {
    forEachTileOfRows(operandOf(plan, rows, kX),
                      [&](const reduction::Slices &tile) { normalizeTile(plan, rows, tile); });
}

void decompose(BuilderFor<Columns> &plan, const Columns &columns) {
    const auto operand = [&](Role role) {
        Loop::Dim side{columns.columns};
        side.strides[role] = 1;
        return plan.argument(plan.args.of[role], tensorOf(columns.dtype, columns.batches, role, {side, columns.row}));
    };
    forEachTileOfRows(operand(kX), [&](const reduction::Slices &tile) {
        const Buffer x = evaluate(reduction::sliced(operand(kX), tile), kF64);
        assign(reduction::sliced(operand(kY), tile), softmaxOf(x, columns.kind));
    });
}

} // namespace
} // namespace infini::norm

DECOMPOSITION(norm, Rows)
DECOMPOSITION(norm, Columns)
