#include "infiniop/attention/rope/decompose.h"
#include "infiniop/attention/cache/cache.h"
#include "infiniop/attention/cache/f8.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::cache {
namespace {

struct Angles {
    Buffer sin, cos; // [token, 1, pair]
};

Angles anglesAt(BuilderFor<Problem> &plan, const Problem &p, const Buffer &positions) {
    if (!p.computesAngles) {
        const auto lookUp = [&](const float *const &table, int64_t pitch) {
            return gather(plan.argument(table, {kF32, {p.positions.range.most + 1, p.pairs}, {pitch, 1}}), {positions});
        };
        return {lookUp(plan.args.sin, p.sinPitch), lookUp(plan.args.cos, p.cosPitch)};
    }
    // Expressions have no sine or cosine, but both follow from the tangent of half the angle.
    const Buffer frequencies = plan.argument(plan.args.frequencies, kF32, {p.pairs});
    const Buffer t = evaluate(apply("tan", {cast(frequencies, kF64) * positions.unsqueezed(-1) * 0.5}), kF64);
    return {evaluate(2 * t / (1 + t * t), kF32), evaluate((1 - t * t) / (1 + t * t), kF32)};
}

// [token, head, dim] in F32.
Buffer normalisedHeads(BuilderFor<Problem> &plan, const Problem &p, int part, const Slice &tokens) {
    const Heads &heads = p.parts[part];
    const Operands &operands = plan.args.parts[part];
    const Tensor layout{p.dtype, {p.tokens, heads.count, heads.headDim}, {heads.xTokenStride, heads.xHeadStride, 1}};
    const Buffer x = plan.argument(operands.x, layout).slice(0, tokens);
    if (!heads.normalises) return evaluate(x, kF32);
    const Buffer weight = plan.argument(operands.weight, p.dtype, {heads.headDim});
    const Expr wide = cast(x, kF64);
    const Expr meanSquare = sumAlong(wide * wide, -1, kF64) / heads.headDim;
    return evaluate(wide / math::sqrt(meanSquare + p.epsilon) * (weight + p.weightOffset), kF32);
}

void writeHeads(BuilderFor<Problem> &plan, const Problem &p, int part, const Buffer &x, const Buffer &slots,
                const Slice &tokens) {
    const Heads &heads = p.parts[part];
    const Operands &operands = plan.args.parts[part];
    const auto pagesOf = [&](int64_t pages, int64_t rows) {
        return plan.argument(operands.y, {heads.encodes ? INFINI_DTYPE_U8 : p.dtype,
                                          {pages, rows, heads.count, heads.headDim},
                                          {heads.yPageStride, heads.yRowStride, heads.yHeadStride, 1}});
    };
    if (part == kQueries) return assign(pagesOf(1, p.tokens).squeezed(0).slice(0, tokens), x);

    Expr values = x;
    if (heads.isScaled) values = x / plan.argument(operands.scale, {kF32, {heads.count, 1}, {heads.scaleStride, 0}});
    const Buffer slot = slots.slice(0, tokens);
    scatter(primitives::Scatter::kStore, pagesOf((p.slots.range.most + 1) / p.pageSize, p.pageSize),
            {floorDivide(slot, p.pageSize), slot % p.pageSize}, heads.encodes ? encodedF8(values) : values);
}

} // namespace

void decompose(BuilderFor<Problem> &plan, const Problem &problem) {
    const auto checked = [&](const void *const &data, const TokenIndices &indices) {
        Buffer list = plan.argument(data, {dtypeOf(indices.type), {problem.tokens}, {indices.stride}});
        require(indices.range, list);
        return list;
    };
    const Buffer slots = checked(plan.args.slots, problem.slots);
    const Buffer positions = problem.pairs > 0 ? checked(plan.args.positions, problem.positions) : Buffer{};
    int64_t perToken = 0;
    for (const Heads &heads : problem.parts) perToken += int64_t{heads.count} * heads.headDim;

    plan.forEachTile(problem.tokens, tileSizeFor(problem.tokens, perToken), [&](const Slice &tokens) {
        const Angles angles =
            problem.pairs > 0 ? anglesAt(plan, problem, positions.slice(0, tokens).unsqueezed(1)) : Angles{};
        for (int part = 0; part < kParts; ++part) {
            if (problem.parts[part].count == 0) continue;
            const Buffer x = normalisedHeads(plan, problem, part, tokens);
            if (problem.parts[part].pairs > 0) rope::rotatePairs(x, x, angles.sin, angles.cos, problem.adjacent);
            writeHeads(plan, problem, part, x, slots, tokens);
        }
    });
}

} // namespace infini::cache

DECOMPOSITION(cache, Problem)
