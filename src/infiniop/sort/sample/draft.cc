#include "infiniop/sort/sample/draft.h"

#include "infiniop/sort/sample/philox.h"
#include "infiniop/sort/sample/ranking.h"

namespace infini::sample {
namespace {

Expr probabilityOf(const Expr &given) { return where(given > 0, minimum(given, 1), 0); }

void decompose(BuilderFor<Verification> &plan, const Verification &p) {
    const int64_t length = p.length();
    const Buffer allDrafts = plan.temporary(kI64, {p.rows(), length + 1}); // Each has an end.
    assign(allDrafts, -1);
    assign(allDrafts.slice(1, 0, length), plan.argument(plan.args.drafts, p.drafts));
    require(p.range, allDrafts);
    const Buffer allUniforms =
        uniformsOf(plan.argument(plan.args.rngState, p.rngState), length + 1, Stream::kVerification);

    plan.forEachTile(p.rows(), tileSizeFor(p.rows(), p.vocabulary()), [&](const Slice &tile) {
        const Buffer target = plan.argument(plan.args.target, p.target).slice(0, tile);
        const Buffer proposal = p.proposal ? plan.argument(plan.args.proposal, *p.proposal).slice(0, tile) : Buffer{};
        const Buffer uniforms = allUniforms.slice(0, tile), drafts = allDrafts.slice(0, tile);

        const Expr row = iota(plan, tile.size, 1), position = iota(plan, length + 1);
        const auto chanceIn = [&](const Buffer &probs) {
            return probabilityOf(gather(probs, {row, position, drafts}));
        };
        const Expr isAccepted = drafts >= 0 && uniforms * (p.proposal ? chanceIn(proposal) : 1) < chanceIn(target);
        const Buffer count = evaluate(-maxAlong(-where(isAccepted, length, position), 1, kI64), kI64);

        const Buffer rejected = gather(drafts, {row, count});
        const auto rowOf = [&](const Buffer &probs) { return probabilityOf(gather(probs, {row, count}).squeezed(1)); };
        const Expr wanted = rowOf(target);
        const Expr offered = p.proposal ? rowOf(proposal) : equal(iota(plan, p.vocabulary()), rejected);
        const Buffer weights = evaluate(maximum(wanted - where(rejected >= 0, offered, 0), 0), kF64);
        assign(weights, where(sumAlong(weights, 1, kF64) > 0, weights, wanted));
        const Buffer drawn = placeOf(weights, uniforms.slice(1, length, 1) * sumAlong(weights, 1, kF64));

        assign(plan.argument(plan.args.tokens, p.tokens).slice(0, tile),
               where(position < count, drafts, where(equal(position, count), drawn, -1)));
        if (p.accepted) assign(plan.argument(plan.args.accepted, *p.accepted).slice(0, tile).unsqueezed(1), count);
    });
}

} // namespace

Plan<Verification::Args> planVerification(const Device &device, Verification problem) {
    if (problem.rows() == 0) return {};
    PlanBuilder<Verification::Args> plan(device);
    const auto dense = [&](const void *const &pointer, Tensor &layout) {
        Buffer staged = plan.stageInput(plan.argument(pointer, layout), layout.hasDenseRows());
        layout = static_cast<const Tensor &>(staged);
        return staged;
    };
    const Buffer target = dense(plan.args.target, problem.target);
    const Buffer proposal = problem.proposal ? dense(plan.args.proposal, *problem.proposal) : Buffer{};
    const auto bind = [](Verification::Args args, const void *target, const void *proposal) {
        args.target = target;
        args.proposal = proposal;
        return args;
    };
    plan.add(planOn(device, problem), bind, target, proposal);
    return plan.finish();
}

} // namespace infini::sample

DECOMPOSITION(sample, Verification)
