// The formula of ops/random_sample.h as it stands: a sort, and running totals.
#include "infiniop/sort/sample/ranking.h"
#include "infiniop/sort/sample/sample.h"

#include <limits>

namespace infini::sample {
namespace {

// Each is [rows, 1].
struct Choices {
    Buffer random, topP, topK, temperature;
};

Choices uploadChoices(BuilderFor<Problem> &plan, const Problem &p) {
    const auto column = [&](Dtype dtype) { return plan.temporary(dtype, {p.rows, 1}); };
    Choices all{column(kF64), column(kF64), column(kI64), column(kF64)};
    plan.repeat(p.rows, [&](const Slice &row) {
        const auto scalar = [&](auto get) {
            return plan.scalar(row, [get, vocabulary = p.vocabulary](const Args &args, int64_t number) {
                return get(args.choice(number, vocabulary));
            });
        };
        assign(
            {all.random.slice(0, row), all.topP.slice(0, row), all.topK.slice(0, row), all.temperature.slice(0, row)},
            {scalar([](Choice choice) { return choice.isGreedy() ? 0 : choice.random; }),
             scalar([](Choice choice) { return std::min(choice.topP, 1.0F); }),
             scalar([](Choice choice) { return choice.topK > 0 ? choice.topK : std::numeric_limits<int>::max(); }),
             scalar([](Choice choice) { return choice.temperature; })});
    });
    return all;
}

Buffer tokensOf(const Buffer &logits, const Choices &choices) {
    Builder &plan = *logits.plan;
    const Ranking ranking(logits, computeTypeOf(logits.dtype), choices.temperature);
    const Buffer &weights = ranking.weights;
    const Buffer ofAll = sumAlong(weights, 1, kF64);
    assign(weights, where(iota(plan, logits.extent(1)) < choices.topK, weights, 0));
    const Expr limit = choices.random * minimum(sumAlong(weights, 1, kF64), choices.topP * ofAll);
    return gather(ranking.order, {iota(plan, logits.extent(0), 1), placeOf(weights, limit)});
}

void decompose(BuilderFor<Problem> &plan, const Problem &p) {
    const Buffer logits = plan.argument(plan.args.logits, Tensor{p.dtype, {p.rows, p.vocabulary}, {p.pitch, 1}});
    const Buffer result =
        plan.argument(plan.args.result, Tensor{dtypeOf(p.resultType), {p.rows, 1}, {p.resultStride, 0}});
    const Choices all = uploadChoices(plan, p);
    plan.forEachTile(p.rows, tileSizeFor(p.rows, p.vocabulary), [&](const Slice &tile) {
        const Choices choices{all.random.slice(0, tile), all.topP.slice(0, tile), all.topK.slice(0, tile),
                              all.temperature.slice(0, tile)};
        assign(result.slice(0, tile), tokensOf(logits.slice(0, tile), choices));
    });
}

} // namespace
} // namespace infini::sample

DECOMPOSITION(sample, Problem)
