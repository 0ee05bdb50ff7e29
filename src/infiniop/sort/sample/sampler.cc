#include "infiniop/sort/sample/sampler.h"

#include "infiniop/elementwise/expr/operations.h"
#include "infiniop/sort/topk/topk.h"

#include <limits>

namespace infini::sample {
namespace {

// Made of fused expressions and a top-k, which every device has tuned.
void addLogprobs(PlanBuilder<SamplerArgs> &plan, const Buffer &logits, const Buffer &tokens, const Logprobs &wanted) {
    constexpr double kImpossible = -std::numeric_limits<double>::infinity();
    const int64_t rows = logits.extent(0);
    plan.forEachTile(rows, tileSizeFor(rows, logits.extent(1) / 4), [&](const Slice &tile) {
        const Buffer given = logits.slice(0, tile);
        const Expr number = where(equal(given, given), given, kImpossible);
        const Buffer x = plan.temporaryLike(given);
        const Buffer greatest = plan.temporary(kF32, {tile.size, 1}), logSum = plan.temporaryLike(greatest);
        const auto below = [](const Expr &value, const Expr &top) { return where(equal(value, top), 0, value - top); };
        const Expr top = rowMax(number);
        assign({x, greatest, logSum}, {number, top, math::log(rowSum(math::exp(below(number, top))))});
        const auto logprobOf = [&](const Buffer &logit) {
            return where(logit > kImpossible, below(logit, greatest) - logSum, kImpossible);
        };

        if (wanted.ofTokens != nullptr) {
            const Buffer chosen = tokens.slice(0, tile).unsqueezed(1);
            const Expr token = chosen.dtype == INFINI_DTYPE_U64 ? chosen.viewedAs(kI64) : chosen;
            assign(plan.argument(plan.args.logprobs, *wanted.ofTokens).slice(0, tile).unsqueezed(1),
                   logprobOf(gather(x, {iota(plan, tile.size, 1), token})));
        }
        if (wanted.top != nullptr && !wanted.top->empty()) {
            const Buffer indices = plan.argument(plan.args.topTokens, *wanted.topTokens).slice(0, tile);
            const Buffer values = plan.temporary(x.dtype, indices.shape);
            const topk::Choice best{.axis = 1, .k = indices.extent(1), .largest = true, .lastOnly = false};
            plan.add(topk::plan(plan.device, best, values, indices, x), values, indices, x);
            assign(plan.argument(plan.args.topLogprobs, *wanted.top).slice(0, tile), logprobOf(values));
        }
    });
}

} // namespace

std::vector<Domain> Draw::domains() const {
    std::vector<Domain> all;
    const auto add = [&](const std::optional<Tensor> &parameter, int column, Domain domain) {
        if (!parameter) return;
        domain.values = {kF32, {rows()}, {parameter->strides[0]}};
        domain.offset = column * parameter->strides.back();
        all.push_back(domain);
    };
    add(temperature, 0, {"temperature, rounded away from 0,", "0 or more", 0, kUnbounded, &Args::temperature});
    add(topP, 0, {"top_p, rounded away from 0,", "0 or more", 0, kUnbounded, &Args::topP});
    add(minP, 0, {"min_p, rounded away from 0,", "0 to 1", 0, 1, &Args::minP});
    add(uniforms, 0, {"uniforms, rounded away from 0,", "0 to 1", 0, 1, &Args::uniforms});
    add(penalties, 0,
        {"the repetition penalty, rounded away from 0,", "above 0, up to 1e9", 1, kLarge, &Args::penalties});
    add(penalties, 1,
        {"the frequency penalty, rounded away from 0,", "-1e9 to 1e9", -kLarge, kLarge, &Args::penalties});
    add(penalties, 2, {"the presence penalty, rounded away from 0,", "-1e9 to 1e9", -kLarge, kLarge, &Args::penalties});
    return all;
}

Plan<SamplerArgs> planSampler(const Device &device, Draw draw, const Logprobs &logprobs) {
    if (draw.rows() == 0) return {};
    PlanBuilder<SamplerArgs> plan(device);
    const auto dense = [&](const void *const &pointer, Tensor &layout) {
        Buffer staged = plan.stageInput(plan.argument(pointer, layout), layout.hasDenseRows());
        layout = static_cast<const Tensor &>(staged);
        return staged;
    };
    const auto denseIfAny = [&](const void *const &pointer, std::optional<Tensor> &layout) {
        return layout ? dense(pointer, *layout) : Buffer{};
    };
    const Buffer logits = dense(plan.args.logits, draw.logits);
    const Buffer counts = denseIfAny(plan.args.counts, draw.counts);
    const Buffer bias = denseIfAny(plan.args.bias, draw.bias);
    const Buffer bitmask = denseIfAny(plan.args.bitmask, draw.bitmask);
    Buffer probs{};
    if (draw.probs) {
        probs = plan.stageOutput(plan.argument(plan.args.probs, *draw.probs), draw.probs->hasDenseRows());
        draw.probs = static_cast<const Tensor &>(probs);
    }
    const auto bind = [](SamplerArgs args, void *probs, const void *logits, const void *counts, const void *bias,
                         const void *bitmask) {
        args.probs = probs;
        args.logits = logits;
        args.counts = counts;
        args.bias = bias;
        args.bitmask = bitmask;
        return args;
    };
    plan.add(planOn(device, draw), bind, probs, logits, counts, bias, bitmask);
    if (logprobs.ofTokens != nullptr || logprobs.top != nullptr)
        addLogprobs(plan, logits, plan.argument(plan.args.tokens, draw.tokens), logprobs);
    return plan.finish();
}

} // namespace infini::sample
