// Each formula of formulas-device.h as passes over the terms, in F64. A pass takes their sum or their maximum.
#include "infiniop/reduce/axes/distance.h"
#include "infiniop/reduce/squares.h"
#include "infiniop/reduce/tiles.h"

#include <limits>

namespace infini::reduction {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kLargestDouble = std::numeric_limits<double>::max();

// Some of the terms of a tile of outputs.
struct TermTile {
    std::vector<Expr> inputs;
    Expr position = 0, weight = 1; // Only for a formula with labels. This position counts from 0.
};

using TermOf = std::function<Expr(const TermTile &)>;

// Every tensor as [kept axes..., reduced axes...]. Those without the latter have extents of 1 there.
class Operands {
public:
    Operands(BuilderFor<Problem> &plan, const Problem &problem) : plan_(plan), problem_(problem) {}

    Dims keptShape() const { return tensorOf(kF64, problem_.kept.all, 0).shape; }
    Dims reducedShape() const { return termsOf(0).shape; }

    Buffer input(int k) const {
        Tensor layout = tensorOf(problem_.dtype, problem_.kept.all, k);
        const Tensor terms = termsOf(k);
        layout.shape.insert(layout.shape.end(), terms.shape.begin(), terms.shape.end());
        layout.strides.insert(layout.strides.end(), terms.strides.begin(), terms.strides.end());
        return plan_.argument(plan_.args.inputs[k], layout);
    }
    Buffer output(int k) const {
        return perOutput(k == 0 ? plan_.args.output : plan_.args.secondOutput, problem_.outputDtype, kOutput + k);
    }
    Buffer target() const { return perOutput(plan_.args.target, dtypeOf(problem_.labels.type), kTarget); }
    // Along the one reduced axis alone.
    Buffer weight() const {
        return plan_.argument(plan_.args.weight, {problem_.dtype, reducedShape(), {problem_.labels.weightStride}});
    }

private:
    Tensor termsOf(int k) const {
        const Space &reduced = problem_.reduced;
        if (reduced.all.rank() == 0) return {problem_.dtype, {reduced.count}, {0}};
        return tensorOf(problem_.dtype, reduced.all, k);
    }

    template <class T> Buffer perOutput(T *const &pointer, Dtype dtype, int operand) const {
        Tensor layout = tensorOf(dtype, problem_.kept.all, operand);
        layout.shape.resize(layout.shape.size() + reducedShape().size(), 1);
        layout.strides.resize(layout.shape.size());
        return plan_.argument(pointer, layout);
    }

    BuilderFor<Problem> &plan_;
    const Problem &problem_;
};

// The passes over the terms of one tile of outputs.
class Passes {
public:
    Passes(Builder &plan, const Problem &problem, const Operands &operands, const Slices &outputs)
        : plan_(plan), problem_(problem), operands_(operands), outputs_(outputs) {}

    int64_t count() const { return problem_.reduced.count; }
    Dtype dtype() const { return problem_.dtype; }
    Buffer target() const { return sliced(operands_.target(), outputs_); }
    Expr hasLabel() const { return target() >= 0 && target() < count(); }

    Buffer sum(const TermOf &term) const { return pass(term, true, kF64); }
    Buffer max(const TermOf &term, Dtype dtype = kF64) const { return pass(term, false, dtype); }
    // The one term at the target's position.
    Buffer atLabel(const TermOf &term) const {
        return sum([&](const TermTile &tile) { return where(equal(tile.position, target()), term(tile), 0); });
    }

private:
    TermTile termsAt(const Slices &slices) const {
        TermTile tile;
        for (int k = 0; k < problem_.inputs; ++k) {
            const Buffer input = sliced(sliced(operands_.input(k), outputs_), slices, keptRank());
            tile.inputs.push_back(kFloats.has(input.dtype) ? cast(input, kF64) : input);
        }
        if (problem_.formula.labelled != Labelled::kNever) tile.position = positionsOf(slices.front());
        if (problem_.labels.weighted) tile.weight = sliced(operands_.weight(), slices);
        return tile;
    }

    Buffer pass(const TermOf &term, bool adds, Dtype dtype) const {
        Buffer total = plan_.temporary(dtype, sliced(operands_.output(0), outputs_).shape);
        assign(total, adds ? Expr(0) : Expr(-kEndless));
        forEachTile(plan_, operands_.reducedShape(), kTileElements, [&](const Slices &slices) {
            Dims shape = total.shape;
            std::ranges::transform(slices, shape.begin() + keptRank(), &Slice::size);
            const Buffer terms = plan_.temporary(dtype, shape);
            assign(terms, term(termsAt(slices)));
            const Buffer part = (adds ? sumAlong : maxAlong)(terms.flattened(keptRank()), -1, dtype).with(total);
            assign(total, adds ? total + part : maximum(total, part));
        });
        return total;
    }

    int keptRank() const { return static_cast<int>(outputs_.size()); }

    Builder &plan_;
    const Problem &problem_;
    const Operands &operands_;
    const Slices &outputs_;
};

Expr isFinite(const Expr &x) { return math::abs(x) < kEndless; }

// A weight of 0 cancels an infinity too. NaN stays NaN.
Expr timesWeight(const Expr &weight, const Expr &x) { return weight * where(equal(weight, 0), clamp(x, -1, 1), x); }

// The terms.

using Inputs = std::vector<Expr>;

Expr termOf(const Unchanged & /*term*/, const Inputs &x) { return x[0]; }
Expr termOf(const NumberOrZero & /*term*/, const Inputs &x) { return where(equal(x[0], x[0]), x[0], 0); }
Expr termOf(const Product & /*term*/, const Inputs &x) { return x[0] * x[1]; }
Expr termOf(const Difference & /*term*/, const Inputs &x) { return x[0] - x[1]; }

Expr termOf(const HuberTerm &term, const Inputs &x) {
    return apply("huber_loss", {x[0], x[1], term.threshold, term.curvature, term.slope});
}

Expr termOf(const HingeTerm &term, const Inputs &x) { return apply("hinge_embedding_loss", {x[0], x[1], term.margin}); }

Expr termOf(const GaussianTerm &term, const Inputs &x) {
    return apply("gaussian_nll_loss", {x[0], x[1], x[2], term.eps, term.constant});
}

Expr termOf(const Logistic & /*term*/, const Inputs &x) {
    const auto against = [&](const Expr &target) { return apply("binary_cross_entropy_with_logits", {x[0], target}); };
    if (x.size() == 2) return against(x[1]);
    return timesWeight(1 - x[1], against(0)) + timesWeight(x[2] * x[1], against(1));
}

Expr termOf(const WeightedLogistic & /*term*/, const Inputs &x) {
    Inputs others = x;
    others.erase(others.begin() + 2);
    return timesWeight(x[2], termOf(Logistic{}, others));
}

// The combiners.

using Results = std::vector<Expr>;

Results combine(const Total &total, const Passes &passes, const TermOf &x) {
    const Buffer sum = passes.sum(x);
    return {total.mean ? sum / passes.count() : sum};
}

Results combine(const Conjunction & /*all*/, const Passes &passes, const TermOf &x) {
    return {passes.max([&](const TermTile &tile) { return !x(tile); }, kF32) < 1};
}

Results combine(const Extremum &extremum, const Passes &passes, const TermOf &x) {
    return {passes.max([&](const TermTile &tile) { return x(tile) * extremum.sign; }) * extremum.sign};
}

// The sums are about a pivot near the mean, so that they do not cancel. The pivot's own is about the greatest element,
// so that it does not overflow.
Results combine(const Moments &moments, const Passes &passes, const TermOf &x) {
    const int64_t count = passes.count();
    const Buffer greatest = passes.max(x);
    const Expr origin = where(isFinite(greatest), greatest, 0);
    const Expr pivot = origin + passes.sum([&](const TermTile &tile) { return x(tile) - origin; }) / count;
    const auto centred = [&](const TermTile &tile) { return x(tile) - pivot; };
    const Buffer sum = passes.sum(centred);
    const Buffer squares = passes.sum([&](const TermTile &tile) { return centred(tile) * centred(tile); });
    const Expr offset = sum / count;
    return {maximum(squares - offset * sum, 0) / (count - (moments.unbiased ? 1 : 0)),
            where(isFinite(pivot), pivot + offset, pivot)};
}

Results combine(const ExtremePosition &extreme, const Passes &passes, const TermOf &x) {
    if (passes.count() == 0) return {0};
    const auto key = [&](const TermTile &tile) {
        const Expr value = math::abs(x(tile)) * extreme.sign;
        return where(equal(value, value), value, where(equal(tile.position, 0), kEndless, -kEndless));
    };
    const Buffer best = passes.max(key);
    return {1 -
            passes.max([&](const TermTile &tile) { return where(equal(key(tile), best), -tile.position, -kEndless); })};
}

Results combine(const SoftmaxLoss & /*loss*/, const Passes &passes, const TermOf &x) {
    const Buffer greatest = passes.max(x);
    const Buffer sum = passes.sum([&](const TermTile &tile) { return math::exp(x(tile) - greatest); });
    return {where(passes.hasLabel(), greatest - passes.atLabel(x) + math::log(sum), 0)};
}

Results combine(const MarginLoss &loss, const Passes &passes, const TermOf &x) {
    const Expr lead = loss.margin - passes.atLabel(x);
    const Buffer weight = passes.atLabel([](const TermTile &tile) { return tile.weight; });
    const Buffer sum = passes.sum([&](const TermTile &tile) {
        const Expr excess = where(equal(tile.position, passes.target()), 0, maximum(lead + x(tile), 0));
        return loss.squared ? excess * excess : excess;
    });
    return {where(passes.hasLabel(), timesWeight(weight, sum / passes.count()), 0)};
}

Results combine(const Hamming &norm, const Passes &passes, const TermOf &x) {
    return {passes.sum([&](const TermTile &tile) { return math::abs(x(tile)) > norm.threshold; })};
}

Results combine(const Taxicab & /*norm*/, const Passes &passes, const TermOf &x) {
    return {passes.sum([&](const TermTile &tile) { return math::abs(x(tile)); })};
}

Results combine(const Chebyshev &norm, const Passes &passes, const TermOf &x) {
    const Buffer key = passes.max([&](const TermTile &tile) { return math::abs(x(tile)) * norm.sign; });
    return {norm.sign > 0 ? maximum(key, 0) : math::abs(key)};
}

Results combine(const Euclidean & /*norm*/, const Passes &passes, const TermOf &x) {
    return {math::sqrt(passes.sum([&](const TermTile &tile) {
        const Expr value = x(tile);
        return value * value;
    }))};
}

Results combine(const ScaledEuclidean & /*norm*/, const Passes &passes, const TermOf &x) {
    if (passes.dtype() != kF64) return combine(Euclidean{}, passes, x);
    const Buffer scale = scaleForSquares(combine(Chebyshev{.sign = 1}, passes, x)[0]);
    return {combine(Euclidean{}, passes, [&](const TermTile &tile) { return x(tile) * scale; })[0] / scale};
}

// The powers are summed by their logarithms, so none overflows.
Results combine(const Minkowski &norm, const Passes &passes, const TermOf &x) {
    const auto exponent = [&](const TermTile &tile) {
        return minimum(norm.p * math::log(math::abs(x(tile))), kLargestDouble);
    };
    const Expr greatest = maximum(passes.max(exponent), -kLargestDouble);
    const Buffer sum = passes.sum([&](const TermTile &tile) { return math::exp(exponent(tile) - greatest); });
    return {math::exp((greatest + math::log(sum)) / norm.p)};
}

template <class Norm> Results combine(const Triplet<Norm> &loss, const Passes &passes, const TermOf & /*anchor*/) {
    const auto distance = [&](int from, int to) {
        const TermOf gap = [&](const TermTile &tile) { return tile.inputs[from] - tile.inputs[to] + loss.eps; };
        return evaluate(combine(loss.norm, passes, gap)[0], kF64);
    };
    const Buffer positive = distance(0, 1);
    const Buffer negative = distance(0, 2);
    if (loss.swap) {
        const Buffer between = distance(1, 2);
        assign(negative, where(between < negative, between, negative));
    }
    return {maximum(positive - negative + loss.margin, 0)};
}

template <class Term, class Combiner> Results resultsWith(const Formula &formula, const Passes &passes) {
    return combine(formula.combiner.as<Combiner>(), passes,
                   [&](const TermTile &tile) { return termOf(formula.term.as<Term>(), tile.inputs); });
}

Results resultsOf(const Formula &formula, const Passes &passes) {
#define INFINI_MATCH(Term, Combiner, inputs)                                                                           \
    if (formula.term.name == #Term && formula.combiner.name == #Combiner)                                              \
        return resultsWith<Term, Combiner>(formula, passes);
    INFINI_REDUCTIONS(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "no reduction has the term {}", formula.term.name);
}

void decompose(BuilderFor<Problem> &plan, const Problem &problem) {
    const Operands operands(plan, problem);
    if (problem.labels.type.bytes != 0) require(problem.labels.range, operands.target());
    forEachTile(plan, operands.keptShape(), tileSizeFor(kTileElements, problem.reduced.count), [&](const Slices &tile) {
        const Results results = resultsOf(problem.formula, {plan, problem, operands, tile});
        for (int k = 0; k < problem.outputs; ++k) assign(sliced(operands.output(k), tile), results[k]);
    });
}

// The reduction cuts the differences into tiles.
void decompose(BuilderFor<Pairs> &plan, const Pairs &pairs) {
    Pairs scaled = pairs;
    if (pairs.distance.combiner.name == "Euclidean") scaled.distance = {Difference{}, ScaledEuclidean{}};
    plan.add(planPairsAsReduction(plan.device, scaled), std::identity());
}

} // namespace
} // namespace infini::reduction

DECOMPOSITION(reduction, Problem)
DECOMPOSITION(reduction, Pairs)
