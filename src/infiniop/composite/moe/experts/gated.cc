#include "infiniop/composite/moe/experts/gated.h"

#include "infiniop/composite/moe/experts/experts.h"
#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/composite/moe/routing/sorted.h"
#include "infiniop/elementwise/expr/expr.h"

namespace infini::experts {
namespace {

void requireGatedLayer(const GatedLayer &layer, const scaled::StackShape &up, const scaled::StackShape &down) {
    requireRank(layer.input, 2, 2);
    requireAlike(layer.input, {layer.out});
    const Dims &tokens = layer.input.tensor->shape;
    REQUIRE(tokens[1] == up.sizeK, kBadShape, "{} is {}, but {} has {} inputs", layer.input.name, tokens, up.name,
            up.sizeK);
    REQUIRE(down.groups == up.groups && down.columns == up.sizeK &&
                layer.activation.projections() * down.sizeK == up.columns,
            kBadShape, "{} has the matrices {} and {} has {}; need [E, 2 I, H] and [E, H, I]", up.name,
            Dims({up.groups, up.columns, up.sizeK}), down.name, Dims({down.groups, down.columns, down.sizeK}));
    requireDtype(layer.ids, kIndexTypes);
    requireRank(layer.ids, 2, 2);
    const Dims routes{tokens[0], layer.ids.tensor->shape[1]};
    requireShape(layer.ids, routes, layer.input);
    REQUIRE(routes[1] > 0, kBadShape, "{} is {}; need 1 route or more for each token", layer.ids.name, routes);
    requireDtype(layer.weights, kFloatsUpTo32);
    requireShape(layer.weights, routes, layer.ids);
    requireDtype(layer.map, kIndexTypes);
    requireRank(layer.map, 1, 1);
    REQUIRE(layer.map.tensor == nullptr || !layer.map.tensor->empty(), kBadShape, "{} is [0]; need 1 entry or more",
            layer.map.name);
}

} // namespace

Plan<GatedArgs> plan(const Device &device, const GatedLayer &layer) {
    requireDtype(layer.input, kFloatsUpTo32);
    const scaled::StackShape up = scaled::validateStack(layer.up, layer.input);
    const scaled::StackShape down = scaled::validateStack(layer.down, layer.input);
    requireGatedLayer(layer, up, down);
    if (layer.out.tensor->empty()) return {};

    PlanBuilder<GatedArgs> plan(device);
    const GatedArgs &args = plan.args;
    const auto bufferOf = [&](const void *const &data, Named operand) {
        return scaled::optionalArgument(plan, data, operand.tensor);
    };
    const Buffer input = bufferOf(args.input, layer.input);
    const Buffer given = bufferOf(args.ids, layer.ids);
    const bool hasMap = layer.map.tensor != nullptr;
    const Buffer ids = !hasMap && given.dtype == kI32 && given.isDense()
                           ? given // Mixing checks them.
                           : routing::localIds(layer.ids.name, given, up.groups, bufferOf(args.map, layer.map));
    const routing::Grouping grouping = routing::groupingOf(device, {layer.ids.name, &ids}, up.groups);
    const int64_t count = grouping.routes;

    // So few routes have hardly any weights to share, and are not sorted. Otherwise the activations lie in their order.
    const bool isChosen = input.extent(0) == 1 || 4 * count <= up.groups;
    const routing::SortedRoutes routes =
        isChosen ? routing::SortedRoutes{.order = ids} : routing::sortRoutes(ids, up.groups, layer.ids.name);
    const Buffer activations = plan.temporary(input.dtype, {count, down.sizeK});
    scaled::addGemm({.y = activations,
                     .x = input,
                     .weights = bufferOf(args.up, layer.up.weights),
                     .weightScales = bufferOf(args.upScales, layer.up.scales),
                     .bias = bufferOf(args.upBias, layer.up.bias),
                     .rows = isChosen ? scaled::Rows::kChosen : scaled::Rows::kGathered,
                     .offsets = routes.offsets,
                     .order = routes.order,
                     .skipsMostRows = hasMap,
                     .activation = layer.activation},
                    up);
    const Buffer outputs = plan.temporary(kF32, {count, roundUp(down.columns, 8)}); // Mixing reads whole packs.
    scaled::addGemm({.y = outputs.slice(1, 0, down.columns),
                     .x = activations,
                     .weights = bufferOf(args.down, layer.down.weights),
                     .weightScales = bufferOf(args.downScales, layer.down.scales),
                     .bias = bufferOf(args.downBias, layer.down.bias),
                     .rows = isChosen ? scaled::Rows::kChosen : scaled::Rows::kScattered,
                     .offsets = routes.offsets,
                     .order = routes.order},
                    down);

    const Buffer out = plan.stageOutput(plan.argument(args.out, *layer.out.tensor), layer.out.tensor->hasDenseRows());
    const Buffer weights = asBuffer(bufferOf(args.weights, layer.weights), kF32);
    const TypedMixing mixing{{.tokens = out.extent(0),
                              .yPitch = out.strides[0],
                              .outputPitch = outputs.extent(1),
                              .width = static_cast<int>(down.columns),
                              .topk = static_cast<int>(ids.extent(1)),
                              .experts = grouping.ids},
                             out.dtype};
    plan.add(planOn(device, mixing), out, outputs, ids, plan.stageInput(weights, weights.isDense()));
    return plan.finish();
}

} // namespace infini::experts
