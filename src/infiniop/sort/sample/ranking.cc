#include "infiniop/sort/sample/ranking.h"

#include <limits>

namespace infini::sample {

Ranking::Ranking(const Expr &logits, Dtype dtype, const Expr &temperature) {
    constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();
    constexpr double kLeastExponent = -80;
    const Buffer numbers = evaluate(where(equal(logits, logits), logits, kMinusInfinity), dtype);
    order = argsort(sortKeyOf(numbers) ^ -1);
    sorted = evaluate(gather(numbers, {iota(*numbers.plan, numbers.extent(0), 1), order}), kF64);
    const Buffer greatest = sorted.slice(1, 0, 1);
    const Expr exponent = where(equal(sorted, greatest), 0, (sorted - greatest) / temperature);
    weights = evaluate(where(sorted > kMinusInfinity && exponent > kLeastExponent, math::exp(exponent), 0), kF64);
}

// The last place with weight whose predecessors are below the limit, since rounding may leave every total below it.
Buffer placeOf(const Buffer &weights, const Expr &limit) {
    const int64_t others = weights.extent(1) - 1;
    const Buffer totals = scanAlong(primitives::Scan::kSum, weights, 1, kF64);
    const Expr isReached = totals.slice(1, 0, others) < limit && weights.slice(1, 1, others) > 0;
    return evaluate(maximum(maxAlong(where(isReached, iota(*weights.plan, others) + 1, 0), 1, kI64), 0), kI64);
}

} // namespace infini::sample
