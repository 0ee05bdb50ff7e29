#include "infiniop/composite/moe/routing/routing.h"

#include "infiniop/core/admission.h"

namespace infini::routing {

Plan<ChoiceArgs> planChoice(const Device &device, Named logits, Named bias, Choice choice) {
    requireDtype(logits, kFloatsUpTo32);
    requireRank(logits, 2, 2);
    requireDenseRows({logits, bias});
    const Dims &shape = logits.tensor->shape;
    REQUIRE(shape[1] > 0 && shape[1] <= kMostExperts, kBadShape, "{} is {}; need 1 to {} experts", logits.name, shape,
            kMostExperts);
    requireDtype(bias, {kF32});
    requireShape(bias, Dims{shape[1]}, logits);
    choice.tokens = shape[0];
    choice.pitch = logits.tensor->strides[0];
    choice.experts = static_cast<int>(shape[1]);
    if (choice.tokens == 0) return {};
    const Plan<ChoiceArgs> inner = planOn(device, TypedChoice{choice, logits.tensor->dtype});
    const auto run = [choice, inner, hasBias = bias.tensor != nullptr,
                      ofLogits = footprintOf(*logits.tensor)](const ChoiceArgs &given, Context context) {
        const int eligible = choice.groupSize() * choice.keptGroups;
        REQUIRE(given.topk <= eligible, kBadParam, "topk is more than the {} experts that can be chosen", eligible);
        REQUIRE(given.weights != nullptr && given.indices != nullptr, kNullPointer, "values or indices is NULL");
        REQUIRE(!hasBias || given.bias != nullptr, kBadParam, "correction_bias is NULL, but it had a descriptor");
        ChoiceArgs args = given;
        args.bias = hasBias ? given.bias : nullptr;
        // Some routers' outputs have no descriptors, so no signature checks them.
        const Footprint ofResult(choice.tokens * (args.topk + choice.shared) * 4), ofBias(int64_t{4} * choice.experts);
        const Placed values{"values", ofResult, args.weights}, indices{"indices", ofResult, args.indices};
        requireApart(values, indices);
        for (const Placed &result : {values, indices}) {
            requireApart(result, {"x", ofLogits, args.logits});
            requireApart(result, {"correction_bias", ofBias, args.bias});
        }
        inner.run(args, context);
    };
    return {inner.workspace, run};
}

Plan<RouterArgs> planRouter(const Device &device, const Tensor &topk_weights, const Tensor &topk_indices, Named logits,
                            Named bias, const Choice &choice, bool normalises, float factor) {
    requireRank(logits, 2, 2);
    requireDtype(NAMED(topk_weights), {kF32});
    requireDtype(NAMED(topk_indices), {kI32});
    requireRank(NAMED(topk_weights), 2, 2);
    requireShape(NAMED(topk_weights), Dims{logits.tensor->shape[0], topk_weights.shape[1]}, logits);
    requireShape(NAMED(topk_indices), topk_weights.shape, NAMED(topk_weights));
    requireDense({NAMED(topk_weights), NAMED(topk_indices)});
    const int64_t topk = topk_weights.shape[1] - choice.shared;
    const int64_t eligible = logits.tensor->shape[1] / choice.groups * choice.keptGroups;
    REQUIRE(topk >= 1 && topk <= eligible, kBadShape, "topk_weights is {}, so {} experts are chosen; need 1 to {}",
            topk_weights.shape, topk, eligible);
    const Plan<ChoiceArgs> choose = planChoice(device, logits, bias, choice);
    return {choose.workspace, [=](const RouterArgs &args, Context context) {
                choose.run({static_cast<float *>(args.weights), static_cast<int *>(args.indices), args.logits,
                            static_cast<const float *>(args.bias), static_cast<int>(topk), normalises, factor},
                           context);
            }};
}

ChoiceArgs choiceOfRun(void *values, void *indices, const void *x, const void *bias, size_t topk, bool normalises,
                       float factor) {
    REQUIRE(topk > 0, kBadParam, "topk is 0");
    requireAligned("values", values, sizeof(float));
    requireAligned("indices", indices, sizeof(int));
    return {static_cast<float *>(values),
            static_cast<int *>(indices),
            x,
            static_cast<const float *>(bias),
            static_cast<int>(std::min<size_t>(topk, kMostExperts + 1)),
            normalises,
            factor};
}

int requireList(Named list, int64_t least) {
    requireTensor(list, kI32, {kAnyExtent}, list);
    REQUIRE(list.tensor->shape[0] >= least, kBadShape, "{} has {} entries; need {} or more", list.name,
            list.tensor->shape[0], least);
    return widthOf(list, 0);
}

Grouping groupingOf(const Device &device, Named ids, size_t experts) {
    requireDtype(ids, {kI32});
    requireRank(ids, 2, 2);
    requireDense({ids});
    REQUIRE(ids.tensor->elements() <= 1 << 29, kBadShape, "{} is {}; the limit is 2^29 routes", ids.name,
            ids.tensor->shape);
    REQUIRE(experts > 0 && experts <= kMostExperts, kBadShape, "there are {} experts; need 1 to {}", experts,
            kMostExperts);
    const auto count = static_cast<int>(experts);
    return {.routes = static_cast<int>(ids.tensor->elements()),
            .experts = count,
            .ids = indexRange(device, ids.name, 0, count - 1, kNegativePadding),
            .mapped = indexRange(device, "expert_map", 0, count - 1, kNegativePadding)};
}

} // namespace infini::routing
