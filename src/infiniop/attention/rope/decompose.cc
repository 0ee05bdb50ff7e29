#include "infiniop/attention/rope/decompose.h"

#include "infiniop/attention/rope/rope.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::rope {

void rotatePairs(const Buffer &y, const Buffer &x, const Expr &sin, const Expr &cos, bool adjacent) {
    const int64_t pairs = sin.shape().back();
    const auto half = [&](const Buffer &rows, int which) {
        return adjacent ? rows.slice(-1, which, pairs, 2) : rows.slice(-1, which * pairs, pairs);
    };
    const Buffer u = half(x, 0), v = half(x, 1);
    assign({half(y, 0), half(y, 1)}, {apply("fma", {u, cos, -(v * sin)}), apply("fma", {v, cos, u * sin})});
}

namespace {

// Each pair's entry of a table, as Tables::axisOf() picks it from rows of the shape [..., axis, pair].
Expr anglesOf(const Buffer &rows, const Sections &sections) {
    if (rows.extent(-2) == 1) return rows;
    const int64_t pairs = rows.extent(-1);
    const Expr pair = iota(*rows.plan, pairs);
    const Expr isHeight = sections.interleaved ? equal(pair % kAxes, 1) && pair < kAxes * sections.height
                                               : pair >= pairs - sections.width - sections.height;
    const Expr isWidth =
        sections.interleaved ? equal(pair % kAxes, 2) && pair < kAxes * sections.width : pair >= pairs - sections.width;
    const auto ofAxis = [&](int axis) { return rows.slice(-2, axis, 1); };
    return evaluate(where(isWidth, ofAxis(2), where(isHeight, ofAxis(1), ofAxis(0))), rows.dtype);
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Heads &heads = p.heads;
    const Tables &tables = p.tables;
    const auto layoutOf = [&](int operand) {
        return tensorOf(p.dtype, p.tokens, operand,
                        {{heads.count, {heads.yStride, heads.xStride}}, {heads.headDim, {1, 1}}});
    };
    const Buffer y = plan.argument(plan.args.y, layoutOf(0)), x = plan.argument(plan.args.x, layoutOf(1));
    const Loop::Dim axes{tables.axisStride != 0 ? kAxes : 1, {0, 0, tables.axisStride}};
    const Buffer positions =
        plan.argument(plan.args.positions, tensorOf(dtypeOf(tables.positionType), p.tokens, 2, {axes}));
    const auto lookUp = [&](const void *const &data, int64_t pitch) {
        const Buffer table = plan.argument(data, {p.dtype, {tables.rows.most + 1, heads.pairs}, {pitch, 1}});
        return anglesOf(gather(table, {positions}), tables.sections);
    };

    require(tables.rows, positions);
    const Expr sin = lookUp(plan.args.sin, tables.sinPitch), cos = lookUp(plan.args.cos, tables.cosPitch);
    rotatePairs(y, x, sin, cos, heads.adjacent);
    const int64_t rotated = 2 * heads.pairs, rest = heads.headDim - rotated;
    plan.copy(y.slice(-1, rotated, rest), x.slice(-1, rotated, rest));
}

} // namespace
} // namespace infini::rope

DECOMPOSITION(rope, Problem)
