// The formulas of formulas-device.h and givens-device.h as expressions, with `where` for each branch.
#include "infiniop/elementwise/blas1/blas1.h"
#include "infiniop/elementwise/blas1/givens-device.h"
#include "infiniop/elementwise/expr/operations.h"

#include <limits>

namespace infini::blas1 {
namespace {

std::vector<Buffer> scalarsOf(PlanBuilder<Args> &plan, Dtype dtype) {
    std::vector<Buffer> scalars;
    for (void *const &scalar : plan.args.scalars) scalars.push_back(plan.argument(scalar, Tensor{dtype}));
    return scalars;
}

Expr multiplyAdd(const Expr &a, const Expr &b, const Expr &c) { return apply("fma", {a, b, c}); }

// The new x and y.
std::pair<Expr, Expr> rotated(std::string_view formula, const std::vector<Buffer> &scalars, const Expr &x,
                              const Expr &y) {
    if (formula == "Exchange") return {y, x};
    if (formula == "Rotate") {
        const Expr c = scalars[0];
        const Expr s = scalars[1];
        return {multiplyAdd(c, x, s * y), multiplyAdd(c, y, -s * x)};
    }
    REQUIRE(formula == "RotateModified", kInternal, "there is no update {}", formula);
    const Expr flag = scalars[0];
    const Expr newX = multiplyAdd(where(equal(flag, 0), 1, scalars[1]), x, where(flag > 0, 1, scalars[3]) * y);
    const Expr newY = multiplyAdd(where(flag > 0, -1, scalars[2]), x, where(equal(flag, 0), 1, scalars[4]) * y);
    return {where(equal(flag, -2), x, newX), where(equal(flag, -2), y, newY)};
}

void decompose(BuilderFor<Update> &plan, const Update &update) {
    const Buffer x = plan.argument(plan.args.x, {update.dtype, {update.count}, {update.xStride}});
    const Buffer y = plan.argument(plan.args.y, {update.dtype, {update.count}, {update.yStride}});
    const std::vector<Buffer> scalars = scalarsOf(plan, update.dtype);
    if (update.formula == "Scale") return assign(y, scalars[0] * y);
    if (update.formula == "AddScaled") return assign(y, where(equal(scalars[0], 0), y, multiplyAdd(scalars[0], x, y)));
    plan.forEachTile(update.count, kTileElements, [&](const Slice &tile) {
        const auto [newX, newY] =
            rotated(update.formula, scalars, evaluate(x.slice(0, tile), x.dtype), y.slice(0, tile));
        assign(x.slice(0, tile), newX);
        assign(y.slice(0, tile), newY);
    });
}

void constructGivens(const std::vector<Buffer> &v, double underflow) {
    const Buffer a = evaluate(v[Givens::kA], kF64);
    const Buffer b = evaluate(v[Givens::kB], kF64);
    const Expr aLeads = math::abs(a) > math::abs(b);
    const auto unlessZero = [&](const Expr &ifB, const Expr &ifA, const Expr &otherwise) {
        return evaluate(where(equal(b, 0), ifB, where(equal(a, 0), ifA, otherwise)), kF64);
    };
    const Buffer r = unlessZero(a, b, apply("hypot", {a, b}) * where(where(aLeads, a, b) < 0, -1, 1));
    const Buffer c = unlessZero(1, 0, a / r);
    const Buffer s = unlessZero(0, 1, b / r);
    assign({v[Givens::kA], v[Givens::kB], v[Givens::kC], v[Givens::kS]},
           {r, where(equal(b, 0) || aLeads, s, where(math::abs(c) <= underflow, 1, 1 / c)), c, s});
}

// Brings the weights between 2^-24 and 2^24, and returns the factors that make up for it.
Buffer rescaleWeights(const Buffer &weights) {
    constexpr int kMostSteps = 45; // From the least subnormal number.
    Builder &plan = *weights.plan;
    Buffer factors = plan.temporaryLike(weights);
    assign(factors, 1);
    plan.repeat(kMostSteps, [&](const Slice & /*turn*/) {
        const Expr size = math::abs(weights);
        const Expr isSmall = size > 0 && size <= 0x1p-24;
        const Expr isLarge = size >= 0x1p24 && size <= std::numeric_limits<double>::max();
        const Expr step = where(isSmall, 0x1p12, where(isLarge, 0x1p-12, 1.0));
        assign(factors, factors / step);
        assign(weights, weights * step * step);
    });
    return factors;
}

void constructModifiedGivens(const std::vector<Buffer> &v) {
    using M = ModifiedGivens;
    using math::abs;
    const Buffer d1 = evaluate(v[M::kD1], kF64);
    const Buffer d2 = evaluate(v[M::kD2], kF64);
    const Buffer x1 = evaluate(v[M::kX1], kF64);
    const Buffer y1 = evaluate(v[M::kY1], kF64);
    const Expr p1 = d1 * x1;
    const Expr p2 = d2 * y1;
    const Expr q1 = abs(p1 * x1);
    const Expr q2 = abs(p2 * y1);
    const Expr squaresFit = q1 + q2 > 0x1p-900 && q1 + q2 < 0x1p900;
    const Buffer xLeads = evaluate(where(squaresFit, q1 > q2, math::sqrt(d1) * abs(x1) > math::sqrt(abs(d2)) * abs(y1)),
                                   INFINI_DTYPE_BOOL);
    const Expr h11 = where(xLeads, 1, p1 / p2);
    const Expr h21 = where(xLeads, -y1 / x1, -1);
    const Expr h12 = where(xLeads, p2 / p1, 1);
    const Expr h22 = where(xLeads, 1, x1 / y1);
    const Buffer u = evaluate(h11 * h22 - h12 * h21, kF64);

    const Buffer weights =
        evaluate(where(equal(iota(*u.plan, 2), 0), where(xLeads, d1, d2), where(xLeads, d2, d1)) / u, kF64);
    const Buffer factors = rescaleWeights(weights);
    const Buffer first = factors.select(0, 0);
    const Buffer second = factors.select(0, 1);
    const Expr isRescaled = notEqual(first, 1) || notEqual(second, 1);
    const Expr isIdentity = equal(p2, 0);
    const Expr isDegenerate = d1 < 0 || (!isIdentity && where(xLeads, u <= 0, d2 < 0));

    // An entry that the flag implies is left as it is.
    const auto store = [&](int i, const Expr &value, const Expr &isImplied = 0) {
        assign(v[i], where(isDegenerate, 0, where(isIdentity || (isImplied && !isRescaled), v[i], value)));
    };
    store(M::kD1, weights.select(0, 0));
    store(M::kD2, weights.select(0, 1));
    store(M::kX1, where(xLeads, x1, y1) * u * first);
    store(M::kH11, h11 * first, xLeads);
    store(M::kH12, h12 * first, !xLeads);
    store(M::kH21, h21 * second, !xLeads);
    store(M::kH22, h22 * second, xLeads);
    assign(v[M::kFlag], where(isDegenerate, -1, where(isIdentity, -2, where(isRescaled, -1, !xLeads))));
}

void decompose(BuilderFor<Construction> &plan, const Construction &construction) {
    const std::vector<Buffer> scalars = scalarsOf(plan, construction.dtype);
    construction.modified ? constructModifiedGivens(scalars) : constructGivens(scalars, construction.underflow());
}

} // namespace
} // namespace infini::blas1

DECOMPOSITION(blas1, Update)
DECOMPOSITION(blas1, Construction)
