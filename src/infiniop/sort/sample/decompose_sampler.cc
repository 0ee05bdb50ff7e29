// The steps of ops/sampler.h on sorted rows. Where all rows are greedy, two reductions find the maxima instead.
#include "infiniop/sort/sample/philox.h"
#include "infiniop/sort/sample/ranking.h"
#include "infiniop/sort/sample/sampler.h"

#include <limits>

namespace infini::sample {
namespace {

// The rows that one turn of a loop works on.
class DrawTile {
public:
    DrawTile(BuilderFor<Draw> &plan, const Draw &p, const Slice &rows) : plan_(plan), p_(p), rows_(rows) {}

    void pickGreedily() const {
        constexpr double kBanned = -std::numeric_limits<double>::infinity();
        const Expr given = scores(), place = iota(plan_, p_.vocabulary());
        const Buffer x = evaluate(where(equal(given, given), given, kBanned), kF32);
        const Expr first = -maxAlong(-where(equal(x, maxAlong(x, 1, kF32)), place, p_.vocabulary()), 1, kI64);
        const Buffer result = part(plan_.args.tokens, p_.tokens);
        const Buffer token = result.viewedAs(result.dtype == INFINI_DTYPE_U64 ? kI64 : result.dtype).unsqueezed(1);
        assign(token, first);
        if (!p_.probs) return;
        assign(part(plan_.args.probs, *p_.probs), equal(place, token));
    }

    // `uniforms` is [B, 1].
    void draw(const Buffer &uniforms) const {
        const SamplerArgs &args = plan_.args;
        const Expr temperature = column(args.temperature, p_.temperature, 1), topK = column(args.topK, p_.topK, 0);
        const Expr topP = column(args.topP, p_.topP, 1), minP = column(args.minP, p_.minP, 0);
        const Ranking ranking(scores(), kF32, temperature);
        const Buffer &weights = ranking.weights;
        const Expr row = iota(plan_, rows_.size, 1), place = iota(plan_, p_.vocabulary());

        if (p_.topK) {
            const Buffer last = gather(ranking.sorted, {row, where(topK > 0, topK, p_.vocabulary()) - 1});
            assign(weights, where(ranking.sorted >= last, weights, 0));
        }
        if (p_.topP) {
            const Buffer last = placeOf(weights, topP * sumAlong(weights, 1, kF64));
            assign(weights, where(topP >= 1 || place <= last, weights, 0));
        }
        const Expr isGreedy = equal(temperature, 0) || equal(topK, 1);
        assign(weights, where(equal(place, 0), 1, where(isGreedy || weights < minP, 0, weights)));

        const Buffer total = sumAlong(weights, 1, kF64);
        const Buffer token = gather(ranking.order, {row, placeOf(weights, uniforms.slice(0, rows_) * total)});
        const Buffer result = part(args.tokens, p_.tokens);
        assign(result.viewedAs(result.dtype == INFINI_DTYPE_U64 ? kI64 : result.dtype).unsqueezed(1), token);
        if (p_.probs)
            scatter(primitives::Scatter::kStore, part(args.probs, *p_.probs), {row, ranking.order}, weights / total);
    }

private:
    template <class T> Buffer part(T *const &pointer, const Tensor &layout) const {
        return plan_.argument(pointer, layout).slice(0, rows_);
    }
    Expr column(const void *const &pointer, const std::optional<Tensor> &layout, int otherwise) const {
        return layout ? Expr(part(pointer, *layout).unsqueezed(1)) : Expr(otherwise);
    }

    Expr scores() const {
        const SamplerArgs &args = plan_.args;
        Expr x = part(args.logits, p_.logits);
        if (p_.bias) x = x + part(args.bias, *p_.bias);
        if (p_.penalties && p_.counts) {
            const Buffer n = part(args.counts, *p_.counts), all = part(args.penalties, *p_.penalties);
            const Buffer repetition = all.slice(1, 0, 1), frequency = all.slice(1, 1, 1), presence = all.slice(1, 2, 1);
            x = where(equal(n, 0), x, where(x > 0, x / repetition, x * repetition));
            x = where(n > 0, x - (frequency * n + presence), x);
        }
        if (!p_.bitmask) return x;
        const Expr bits = (part(args.bitmask, *p_.bitmask).unsqueezed(2) >> iota(plan_, 32)) & 1;
        const Buffer allowed = evaluate(bits, INFINI_DTYPE_BOOL).flattened(1, 2).slice(1, 0, p_.vocabulary());
        return where(allowed, x, -std::numeric_limits<double>::infinity());
    }

    BuilderFor<Draw> &plan_;
    const Draw &p_;
    Slice rows_;
};

void requireDomain(BuilderFor<Draw> &plan, const Domain &domain) {
    const Buffer x = plan.argument(plan.args.*domain.data, domain.values).with(domain.values, domain.offset);
    const Expr bounded = clamp(cast(x, kF64), -kUnbounded, kUnbounded);
    const Expr rounded = where(x < 0, apply("floor", {bounded}), -apply("floor", {-bounded}));
    require(indexRange(plan.device, domain.roundedName, domain.least, domain.most),
            cast(where(equal(x, x), rounded, -kUnbounded), kI64));
}

void decompose(BuilderFor<Draw> &plan, const Draw &p) {
    for (const Domain &domain : p.domains()) requireDomain(plan, domain);
    if (p.isGreedy()) {
        const int64_t size = tileSizeFor(p.rows(), p.vocabulary());
        return plan.forEachTile(p.rows(), size, [&](const Slice &tile) { DrawTile(plan, p, tile).pickGreedily(); });
    }
    Buffer uniforms{};
    if (p.uniforms) uniforms = plan.argument(plan.args.uniforms, *p.uniforms).unsqueezed(1);
    if (p.rngState) uniforms = uniformsOf(plan.argument(plan.args.rngState, *p.rngState), 1, Stream::kSampler);
    plan.forEachTile(p.rows(), tileSizeFor(p.rows(), p.vocabulary()),
                     [&](const Slice &tile) { DrawTile(plan, p, tile).draw(uniforms); });
}

} // namespace
} // namespace infini::sample

DECOMPOSITION(sample, Draw)
