#include "infiniop/reduce/axes/distance.h"

#include <cmath>

namespace infini::reduction {

Formula normOf(int p) {
    REQUIRE(p >= 1, kBadParam, "p is {}; need 1 or more", p);
    if (p == 1) return {Unchanged{}, Taxicab{}};
    if (p == 2) return {Unchanged{}, ScaledEuclidean{}};
    return {Unchanged{}, Minkowski{.p = static_cast<double>(p)}};
}

Formula distanceOf(double p, double threshold) {
    REQUIRE(!std::isnan(p), kBadParam, "p is NaN");
    if (p == 0) return {Difference{}, Hamming{.threshold = threshold}};
    if (p == 1) return {Difference{}, Taxicab{}};
    if (p == 2) return {Difference{}, ScaledEuclidean{}};
    // From here on p times a logarithm could overflow, and the norm differs from its limit by less than a rounding.
    if (std::abs(p) > 0x1p64) return {Difference{}, Chebyshev{.sign = p > 0 ? 1.0 : -1.0}};
    return {Difference{}, Minkowski{.p = p}};
}

Formula tripletLossOf(int p, double margin, double eps, bool swap) {
    REQUIRE(p >= 1, kBadParam, "p is {}; need 1 or more", p);
    const auto with = [&]<class Norm>(const Norm &norm) {
        return Formula(Unchanged{}, Triplet<Norm>{.norm = norm, .margin = margin, .eps = eps, .swap = swap});
    };
    if (p == 1) return with(Taxicab{});
    return p == 2 ? with(ScaledEuclidean{}) : with(Minkowski{.p = static_cast<double>(p)});
}

Plan<Args> planPairs(const Device &device, const Pairs &pairs) {
    // With few rows on one side there is little to reuse, and few long pairs need their rows split.
    constexpr int64_t kFewestRows = 16;
    const Dims &shape = pairs.y.shape;
    const int64_t width = pairs.x1.shape[2];
    if (std::min(shape[1], shape[2]) >= kFewestRows && width > 0 && pairs.y.elements() / kFewestRows >= width) {
        Pairs tiled = pairs;
        if (pairs.distance.combiner.name == "ScaledEuclidean") tiled.distance = {Difference{}, Euclidean{}};
        return planOn(device, tiled);
    }
    return planPairsAsReduction(device, pairs);
}

Plan<Args> planPairsAsReduction(const Device &device, const Pairs &pairs) {
    const Dims &shape = pairs.y.shape;
    const int64_t width = pairs.x1.shape[2];
    int64_t terms = 0;
    REQUIRE(!__builtin_mul_overflow(pairs.y.elements(), width, &terms), kBadShape,
            "y is {} and rows have {} elements, which makes over 2^63 terms", shape, width);
    std::vector inputs{pairs.x1.permuted({0, 1, Tensor::kNewAxis, 2}), pairs.x2.permuted({0, Tensor::kNewAxis, 1, 2})};
    for (Tensor &input : inputs) input.shape = {shape[0], shape[1], shape[2], width};
    return plan(device, {pairs.distance, inputs, Axes{1} << 3, {pairs.y}});
}

} // namespace infini::reduction
