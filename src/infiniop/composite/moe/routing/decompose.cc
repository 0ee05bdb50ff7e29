// Routing by stable sorts. What a run must leave unwritten is skipped by scatters.
#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/elementwise/expr/operations.h"

#include <limits>

namespace infini::routing {
namespace {

constexpr double kNoScore = -std::numeric_limits<double>::infinity();

// Writes list[places] = values, wherever `used` holds.
void storeWhere(const Expr &used, const Buffer &list, const Expr &places, const Expr &values) {
    scatter(primitives::Scatter::kStore, list, {where(used, places, -1)}, values);
}

// A sort key of 32 bits, for F32 or a narrower type.
Expr shortKeyOf(const Buffer &x) { return minimum(sortKeyOf(x), std::numeric_limits<int32_t>::max()); }

// Puts the greatest score first, and of equal ones that with the greatest key of a logit.
Expr rankingKeyOf(const Buffer &scores, const Expr &logitKeys) { return -((shortKeyOf(scores) << 32) + logitKeys); }

// Of [T, groups, size], whether each group is kept: [T, groups, 1].
Expr isGroupKept(const Buffer &biased, const Buffer &logits, int keptGroups) {
    const Expr scores = where(equal(biased, biased), biased, kNoScore);
    const Expr best = rowMax(scores);
    const Expr second = where(rowSum(equal(scores, best)) > 1, best, rowMax(where(scores < best, scores, kNoScore)));
    const Buffer sums = evaluate(biased.extent(-1) > 1 ? best + second : best, kF32).squeezed(-1);
    const Buffer order = argsort(rankingKeyOf(sums, maxAlong(shortKeyOf(logits), -1, kI64).squeezed(-1)));
    return argsort(order).unsqueezed(-1) < keptGroups;
}

// [T, E]: each token's experts, the best first.
Buffer rankExperts(const Choice &p, const Buffer &biased, const Buffer &logits) {
    if (p.keptGroups == p.groups) return argsort(rankingKeyOf(biased, shortKeyOf(logits)));
    const auto inGroups = [&](const Buffer &x) { return x.unflattened(1, {p.groups, p.groupSize()}); };
    const Expr keys =
        where(isGroupKept(inGroups(biased), inGroups(logits), p.keptGroups),
              rankingKeyOf(inGroups(biased), shortKeyOf(inGroups(logits))), std::numeric_limits<int64_t>::max());
    return argsort(evaluate(keys, kI64).flattened(1, 2));
}

// Only a run knows topk, so this weighs every expert that can be chosen, and stores the first of them.
void decompose(BuilderFor<TypedChoice> &plan, const TypedChoice &p) {
    using namespace math;
    const Buffer logits = plan.argument(plan.args.logits, {p.dtype, {p.tokens, p.experts}, {p.pitch, 1}});
    const Buffer capped = p.cap == 0 ? logits : evaluate(p.cap * apply("tanh", {logits / p.cap}), kF32);
    const Expr powers = exp(capped - rowMax(capped));
    const Buffer scores = evaluate(p.scoring == Scoring::kSoftmax ? powers / rowSum(powers) : sigmoid(capped), kF32);
    const Buffer biased = evaluate(scores, kF32);
    plan.when([](const ChoiceArgs &args) { return args.bias != nullptr; },
              [&] { assign(biased, biased + plan.argument(plan.args.bias, kF32, {p.experts})); });

    const int64_t eligible = int64_t{p.groupSize()} * p.keptGroups;
    const Buffer experts = rankExperts(p, biased, logits).slice(1, 0, eligible);
    const Expr token = iota(plan, p.tokens, 1);
    const Expr topk = plan.scalar(&ChoiceArgs::topk);
    const Expr isChosen = iota(plan, eligible) < topk;
    const Buffer weights = gather(scores, {token, experts});
    const Expr total = rowSum(where(isChosen, weights, 0));
    plan.when([](const ChoiceArgs &args) { return args.normalises; },
              [&] {
                  if (p.epsilon == 0) {
                      const Buffer exponents = gather(capped, {token, experts});
                      const Expr shares = exp(exponents - rowMax(where(isChosen, exponents, kNoScore)));
                      assign(weights, where(total < Choice::kLeastTotal, shares, weights));
                  }
                  assign(weights, weights / (total + p.epsilon));
              });

    const Dims most{p.tokens * (eligible + p.shared)};
    const Buffer allWeights = plan.argument(plan.args.weights, kF32, most);
    const Buffer allIndices = plan.argument(plan.args.indices, kI32, most);
    const Expr first = token * (topk + p.shared);
    storeWhere(isChosen, allWeights, first + iota(plan, eligible), weights * plan.scalar(&ChoiceArgs::factor));
    storeWhere(isChosen, allIndices, first + iota(plan, eligible), experts);
    const Expr shared = iota(plan, p.shared);
    storeWhere(true, allWeights, first + topk + shared, p.sharedWeight);
    storeWhere(true, allIndices, first + topk + shared, p.experts + shared);
}

// Checks the ids, and gives the bin of each route. One that is dropped has the number of bins.
Buffer binsOfRoutes(BuilderFor<Grouping> &plan, const Grouping &g) {
    const Buffer ids = plan.argument(plan.args.ids, kI32, {g.routes});
    Buffer bins = plan.temporary(kI64, {g.routes});
    if (bins.empty()) return bins;
    const auto binOf = [&](const Expr &expert) {
        return where(expert >= 0 && expert < g.experts, expert + 1, g.bins());
    };
    plan.when([](const GroupingArgs &args) { return args.map == nullptr; },
              [&] {
                  require(g.ids, ids);
                  assign(bins, g.keepsUnrouted ? where(equal(ids, -1), 0, binOf(ids)) : binOf(ids));
              });
    plan.when([](const GroupingArgs &args) { return args.map != nullptr; },
              [&] {
                  // The primitive itself, since gather() would read the map for padding too, and its length may be
                  // unknown.
                  const Buffer map = plan.argument(plan.args.map, kI32, {std::max<int64_t>(g.entries.most + 1, 1)});
                  const Buffer entries = plan.temporaryLike(ids);
                  plan.add(planOn(plan.device, primitives::Gather{entries, map, g.entries}), entries, map,
                           evaluate(ids, kI64));
                  const Expr expert = where(ids >= 0 && ids <= g.entries.most, entries, -1);
                  require(g.mapped, expert);
                  assign(bins, binOf(expert));
              });
    return bins;
}

void decompose(BuilderFor<Grouping> &plan, const Grouping &g) {
    const Buffer bins = binsOfRoutes(plan, g);
    const Buffer counts = plan.temporary(kI64, {g.bins()});
    plan.fill(counts);
    scatter(primitives::Scatter::kAdd, counts, {bins}, 1);
    const auto roundedCounts = [&](int multiple) { return floorDivide(counts + (multiple - 1), multiple) * multiple; };
    const auto runningSums = [](const Expr &x) { return scanAlong(primitives::Scan::kSum, x, 0, kI64); };
    const Buffer ends = runningSums(roundedCounts(g.blockSize));
    const Buffer length = ends.slice(0, g.experts, 1);

    // A route's place is its rank, moved on by the padding of the bins before its own.
    const Expr padding = roundedCounts(g.blockSize) - counts;
    const Buffer routes = argsort(bins);
    const Buffer sortedBins = gather(bins, {routes});
    const Expr places = iota(plan, g.routes) + gather(evaluate(runningSums(padding) - padding, kI64), {sortedBins});
    const Expr isKept = sortedBins < g.bins();

    const int64_t most = std::max<int64_t>(g.capacity, g.mostPlaces());
    const Buffer order = plan.argument(plan.args.order, kI32, {most});
    plan.when([](const GroupingArgs &args) { return args.pads; },
              [&] {
                  const Expr place = iota(plan, most);
                  storeWhere(place < maximum(length, g.capacity), order, place, g.routes);
              });
    storeWhere(isKept, order, places, floorDivide(routes, g.fanOut));

    const auto ifWanted = [&](int *GroupingArgs::*list, int64_t extent, const auto &write) {
        plan.when([list](const GroupingArgs &args) { return args.*list != nullptr; },
                  [&] { write(plan.argument(plan.args.*list, kI32, {extent})); });
    };
    ifWanted(&GroupingArgs::places, g.routes, [&](const Buffer &list) { storeWhere(isKept, list, routes, places); });
    // Every block in use has a route.
    ifWanted(&GroupingArgs::blockExperts, ceilDiv(most, g.blockSize),
             [&](const Buffer &list) { storeWhere(isKept, list, floorDivide(places, g.blockSize), sortedBins - 1); });
    ifWanted(&GroupingArgs::length, 1, [&](const Buffer &list) { assign(list, length); });
    ifWanted(&GroupingArgs::offsets, g.bins(), [&](const Buffer &list) { assign(list, ends); });
    ifWanted(&GroupingArgs::roundedOffsets, g.bins(),
             [&](const Buffer &list) { assign(list, runningSums(roundedCounts(Grouping::kRounding))); });
    plan.when([](const GroupingArgs &args) { return args.sizes[0] != nullptr; },
              [&] {
                  const auto describeGemms = [&](int *const &sizes, int n, int k) {
                      const Buffer rows = plan.argument(sizes, kI32, {g.experts, 3});
                      assign({rows.select(1, 0), rows.select(1, 1), rows.select(1, 2)},
                             {counts.slice(0, 1, g.experts), n, k});
                  };
                  describeGemms(plan.args.sizes[0], 2 * g.inner, g.hidden);
                  describeGemms(plan.args.sizes[1], g.hidden, g.inner);
              });
}

// Ungrouping::blockSizeAt. The last capacity that fits is the one that counts.
Buffer blockSizeAt(const Ungrouping &u, const Buffer &length) {
    Buffer blockSize = length.plan->temporary(kI64, {1});
    assign(blockSize, u.blockSizeAt(0));
    for (int places = std::max(u.capacity - 3, 1); places <= u.capacity; ++places) {
        const Expr used = floorDivide(length, ceilDiv(places, u.blocks));
        const Expr size = maximum(floorDivide(length, maximum(used, 1)), 1);
        const Expr fits = length <= places && used > 0 && equal(size * used, length) &&
                          equal(floorDivide(places + size - 1, size), u.blocks);
        assign(blockSize, where(fits, size, blockSize));
    }
    return blockSize;
}

void decompose(BuilderFor<Ungrouping> &plan, const Ungrouping &u) {
    const Buffer length = plan.argument(plan.args.length, kI32, {1});
    const Buffer blockSize = blockSizeAt(u, length);
    require(u.lengths, length);
    require(u.remainders, length % blockSize);

    const Expr place = iota(plan, u.capacity);
    const Buffer routes = plan.argument(plan.args.order, kI32, {u.capacity});
    const Buffer experts =
        gather(plan.argument(plan.args.blockExperts, kI32, {u.blocks}), {floorDivide(place, blockSize)});
    const Expr hasRoute = place < length && routes >= 0 && routes < u.routes;
    require(u.entries, routes, place < length);
    require(u.experts, experts, hasRoute);
    scatter(primitives::Scatter::kAssign, plan.argument(plan.args.ids, kI32, {u.routes}),
            {where(hasRoute && experts >= 0 && experts <= u.experts.most, routes, -1)}, experts);
}

} // namespace
} // namespace infini::routing

DECOMPOSITION(routing, TypedChoice)
DECOMPOSITION(routing, Grouping)
DECOMPOSITION(routing, Ungrouping)
