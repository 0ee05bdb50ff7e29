#include "infiniop/attention/cache/cache.h"

#include "infiniop/core/validate.h"
#include "infiniop/reduce/norm/normalize.h"

#include <limits>

namespace infini::cache {
namespace {

constexpr int kMostExtent = 1 << 20;

// Of tokens [N, H, D] that go to pages [NB, H, BS, D].
Heads headsOf(Named tokens, const Tensor &pages) {
    const Tensor &x = *tokens.tensor;
    if (x.empty()) return {};
    return {.count = widthOf(tokens, 1, kMostExtent),
            .headDim = widthOf(tokens, 2, kMostExtent),
            .encodes = pages.dtype == INFINI_DTYPE_F8,
            .xTokenStride = x.strides[0],
            .xHeadStride = x.strides[1],
            .yPageStride = pages.strides[0],
            .yRowStride = pages.strides[2],
            .yHeadStride = pages.strides[1]};
}

Heads cachedHeadsOf(Named tokens, Named cache, Named scale) {
    const Tensor &pages = *cache.tensor;
    requireDtype(cache, {tokens.tensor->dtype, INFINI_DTYPE_F8});
    REQUIRE(!pages.empty() || tokens.tensor->empty(), kBadShape, "{} is {}, which has no slot", cache.name,
            pages.shape);
    Heads heads = headsOf(tokens, pages);
    if (scale.tensor == nullptr) return heads;

    requireDtype(scale, {kF32});
    REQUIRE(pages.dtype == INFINI_DTYPE_F8, kBadDtype, "{} is given, but {} is {}; need F8", scale.name, cache.name,
            pages.dtype);
    const int64_t scales = scale.tensor->elements();
    REQUIRE(scale.tensor->rank() <= 1 && (scales == 1 || scales == pages.shape[1]), kBadShape,
            "{} is {}, but {} of shape {} needs [], [1] or [{}]", scale.name, scale.tensor->shape, cache.name,
            pages.shape, pages.shape[1]);
    heads.isScaled = true;
    heads.scaleStride = scales > 1 ? scale.tensor->strides[0] : 0;
    return heads;
}

TokenIndices indicesOf(const Device &device, Named list, Named tokens, int64_t most, Padding padding = {}) {
    requireDtype(list, kIntegers);
    requireShape(list, Dims{tokens.tensor->shape[0]}, tokens);
    return {indexRange(device, list.name, 0, most, padding), indexTypeOf(list.tensor->dtype), list.tensor->strides[0]};
}

Problem describe(const Device &device, const Write &write) {
    const auto &[k_cache, v_cache, k, v, slot_mapping, k_scale, v_scale] = write;
    requireDtype(NAMED(k), kFloatsUpTo32);
    requireSameDtype(NAMED(k), {NAMED(v)});
    requireSameDtype(NAMED(k_cache), {NAMED(v_cache)});
    for (const Named cache : {NAMED(k_cache), NAMED(v_cache)}) requireRank(cache, 4, 4);
    requireRank(NAMED(k), 3, 3);
    requireShape(NAMED(v_cache), k_cache.narrowed(3, v_cache.shape[3]).shape, NAMED(k_cache));
    requireShape(NAMED(k), Dims{k.shape[0], k_cache.shape[1], k_cache.shape[3]}, NAMED(k_cache));
    requireShape(NAMED(v), Dims{k.shape[0], v_cache.shape[1], v_cache.shape[3]}, NAMED(v_cache));
    requireDenseRows({NAMED(k_cache), NAMED(v_cache), NAMED(k), NAMED(v)});

    // No slot is used if there is nothing to write.
    const int64_t slots =
        k.empty() && v.empty() ? std::numeric_limits<int64_t>::max() : k_cache.shape[0] * k_cache.shape[2];
    return {{.parts = {{},
                       cachedHeadsOf(NAMED(k), NAMED(k_cache), NAMED(k_scale)),
                       cachedHeadsOf(NAMED(v), NAMED(v_cache), NAMED(v_scale))},
             .tokens = k.shape[0],
             .pageSize = std::max<int64_t>(k_cache.shape[2], 1),
             .slots = indicesOf(device, NAMED(slot_mapping), NAMED(k), slots - 1, kNegativePadding)},
            k.dtype};
}

void describeAngles(Problem &problem, const Device &device, const NormAndRope &before) {
    const Named sin{"sin_table", before.sin_table}, cos{"cos_table", before.cos_table};
    const Named frequencies{"inv_freq", before.inv_freq}, q{"q", &before.q};
    const bool computes = frequencies.tensor != nullptr;
    REQUIRE((sin.tensor == nullptr) == computes && (cos.tensor == nullptr) == computes, kBadParam,
            "need either sin_table and cos_table, or inv_freq");
    const Named angles = computes ? frequencies : sin;
    const int rank = computes ? 1 : 2;
    requireDtype(angles, {kF32});
    requireRank(angles, rank, rank);
    requireAlike(angles, {cos});
    requireDenseRows({angles, cos});
    const Dims &shape = angles.tensor->shape;
    REQUIRE(shape.back() <= before.q.shape[2] / 2, kBadShape, "{} is {}, but q of shape {} has only {} pairs in a head",
            angles.name, shape, before.q.shape, before.q.shape[2] / 2);
    REQUIRE(shape[0] > 0 || shape.back() == 0 || problem.tokens == 0, kBadShape, "{} is {}, which has no row",
            angles.name, shape);

    problem.pairs = widthOf(angles, rank - 1, kMostExtent);
    problem.computesAngles = computes;
    problem.adjacent = before.adjacent;
    problem.sinPitch = computes ? 0 : sin.tensor->strides[0];
    problem.cosPitch = computes ? 0 : cos.tensor->strides[0];
    problem.positions = indicesOf(device, {"positions", &before.positions}, q,
                                  computes ? std::numeric_limits<int32_t>::max() : shape[0] - 1);
}

Plan<Args> planUnlessEmpty(const Device &device, const Problem &problem) {
    if (std::ranges::all_of(problem.parts, [](const Heads &heads) { return heads.count == 0; })) return {};
    return planOn(device, problem);
}

} // namespace

Plan<Args> plan(const Device &device, const Write &write) { return planUnlessEmpty(device, describe(device, write)); }

Plan<Args> plan(const Device &device, const Write &write, const NormAndRope &before) {
    Problem problem = describe(device, write);
    const Named q{"q", &before.q}, out{"q_out", &before.q_out}, k{"k", &write.k};
    requireSameDtype(k, {q});
    requireRank(q, 3, 3);
    requireShape(q, write.k.narrowed(1, before.q.shape[1]).shape, k);
    requireAlike(q, {out});
    requireDenseRows({out, q});
    problem.parts[kQueries] = headsOf(q, before.q_out.permuted({Tensor::kNewAxis, 1, 0, 2}));
    describeAngles(problem, device, before);

    norm::requireEpsilon("epsilon", before.epsilon);
    REQUIRE(std::isfinite(before.weightOffset), kBadParam, "weight_offset is {}; need a finite number",
            before.weightOffset);
    problem.epsilon = before.epsilon;
    problem.weightOffset = before.weightOffset;
    const Named weights[] = {{"q_weight", before.q_weight}, {"k_weight", before.k_weight}};
    for (const int part : {kQueries, kKeys}) {
        requireSameDtype(q, {weights[part]});
        requireShape(weights[part], Dims{before.q.shape[2]}, q);
        requireDense({weights[part]});
        Heads &heads = problem.parts[part];
        if (heads.count == 0) continue;
        heads.pairs = problem.pairs;
        heads.normalises = weights[part].tensor != nullptr;
    }
    return planUnlessEmpty(device, problem);
}

} // namespace infini::cache
