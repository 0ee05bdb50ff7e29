#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/composite/moe/experts/gated.h"
#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/core/builder.h"

namespace infini::experts {

packed::Activation activationOf(int activation) {
    REQUIRE(activation >= 0 && activation <= 2, kBadParam, "activation is {}; need SILU, SWIGLU or SITUGLU",
            activation);
    return static_cast<packed::Activation>(activation + static_cast<int>(packed::Activation::kSilu));
}

void requireWeights(Named input, Named first, Named second, packed::Activation activation) {
    requireRank(input, 2, 2);
    const int64_t hidden = input.tensor->shape[1];
    requireTensor(second, input.tensor->dtype, {kAnyExtent, hidden, kAnyExtent}, input);
    const int64_t halves = packed::projectionsOf(activation);
    requireTensor(first, input.tensor->dtype, {second.tensor->shape[0], halves * widthOf(second, 2), hidden}, second);
}

namespace {

// Validates the layer.
routing::Grouping groupingOfLayer(const Device &device, const Layer &layer) {
    const Tensor &input = *layer.input.tensor;
    requireDtype(layer.input, kFloatsUpTo32);
    requireRank(layer.input, 2, 2);
    requireAlike(layer.input, {layer.out});
    requireDenseRows({layer.input, layer.out});
    const routing::Grouping grouping = routing::groupingOf(device, layer.ids, layer.experts);
    const int64_t topk = layer.ids.tensor->shape[1];
    requireShape(layer.ids, Dims{input.shape[0], topk}, layer.input);
    requireDtype(layer.weights, {kF32});
    requireShape(layer.weights, layer.ids.tensor->shape, layer.ids);
    requireDense({layer.weights});
    REQUIRE(topk > 0 && layer.inner > 0, kBadShape,
            "each token has {} experts of inner width {}; need 1 or more of both", topk, layer.inner);
    return grouping;
}

// Every route's row goes through its expert's K x N matrix. The rows of the result are padded to whole packs.
packed::Problem groupedGemmOf(const Layer &layer, const routing::Grouping &grouping, int sizeK, int sizeN) {
    const Tensor &input = *layer.input.tensor;
    const bool unsorted = input.shape[0] == 1; // A single token's routes have no weights to share.
    return {{.format = {.packing = packed::Packing::kPlain,
                        .bits = 8 * sizeOf(input.dtype),
                        .sizeK = sizeK,
                        .columns = sizeN,
                        .columnStride = sizeK},
             .rows = grouping.routes,
             .yPitch = roundUp(sizeN, 8),
             .experts = grouping.experts,
             .tileRows = unsorted ? packed::kLoneTileRows : packed::tileRowsFor(grouping.routes, grouping.experts),
             .unsorted = unsorted},
            input.dtype,
            input.dtype};
}

// The members of packed::Routes.
struct RouteTables {
    Buffer order, experts, length;
};

RouteTables sortRoutes(PlanBuilder<Args> &plan, const Buffer &ids, routing::Grouping grouping,
                       const packed::Problem &gemm) {
    if (gemm.unsorted) return {.experts = ids};
    const int64_t places = gemm.tiles() * gemm.tileRows;
    const Buffer all = plan.temporary(kI32, {places + gemm.tiles() + 1});
    RouteTables tables{all.slice(0, 0, places), all.slice(0, places, gemm.tiles()), all.select(0, all.extent(0) - 1)};
    grouping.blockSize = gemm.tileRows;
    grouping.ids.record = nullptr; // A GPU's mixing sees every id, and a fault is reported once.
    const auto bind = [](const Args &args, int *order, int *experts, int *length) -> routing::GroupingArgs {
        return {.ids = static_cast<const int *>(args.ids),
                .order = order,
                .blockExperts = experts,
                .length = length,
                .pads = true};
    };
    plan.add(planOn(plan.device, grouping), bind, tables.order, tables.experts, tables.length);
    return tables;
}

Buffer addGroupedGemm(PlanBuilder<Args> &plan, const packed::Problem &gemm, Projection Args::*which, const Buffer &x,
                      const RouteTables &routes) {
    Buffer y = plan.temporary(packed::outputTypeOf(gemm), {gemm.rows, gemm.yPitch});
    const auto bind = [which](const Args &args, void *result, const void *rows, const int *order, const int *experts,
                              const int *length) -> packed::Args {
        const Projection &projection = args.*which;
        return {.y = result,
                .x = rows,
                .weights = projection.weights,
                .bias = projection.bias,
                .routes = {order, experts, length},
                .tables = {projection.tables[0], projection.tables[1]}};
    };
    plan.add(planOn(plan.device, gemm), bind, y, x, routes.order, routes.experts, routes.length);
    return y;
}

Plan<Args> planStacks(const Device &device, const Layer &layer) {
    using scaled::Activation;
    const Activation activation{layer.activation == packed::Activation::kSilu     ? Activation::kSilu
                                : layer.activation == packed::Activation::kSwiglu ? Activation::kSwiglu
                                                                                  : Activation::kSituglu};
    const Plan<GatedArgs> gated = plan(
        device, GatedLayer{layer.out, layer.input, layer.ids, layer.weights, {}, layer.up, layer.down, activation});
    return {gated.workspace, [run = gated.run](const Args &args, Context context) {
                run({.out = args.out,
                     .input = args.input,
                     .ids = args.ids,
                     .weights = args.weights,
                     .up = args.up.weights.codes,
                     .down = args.down.weights.codes,
                     .upScales = args.up.weights.scales,
                     .downScales = args.down.weights.scales,
                     .upBias = args.up.bias,
                     .downBias = args.down.bias},
                    context);
            }};
}

} // namespace

Plan<Args> plan(const Device &device, const Layer &layer) {
    const routing::Grouping grouping = groupingOfLayer(device, layer);
    if (layer.input.tensor->empty()) return {};
    if (layer.up.isMxfp4 || (layer.up.weights.tensor != nullptr && isHalf(layer.input.tensor->dtype)))
        return planStacks(device, layer);

    PlanBuilder<Args> plan(device);
    const Buffer out = plan.argument(plan.args.out, *layer.out.tensor);
    const Buffer input = plan.argument(plan.args.input, *layer.input.tensor);
    const Buffer ids = plan.argument(plan.args.ids, *layer.ids.tensor);
    const Buffer weights = plan.argument(plan.args.weights, *layer.weights.tensor);
    const int hidden = widthOf(layer.input, 1);
    const int inner = packed::extentOf("inner features", layer.inner);
    const auto topk = static_cast<int>(ids.extent(1));

    packed::Problem up = groupedGemmOf(layer, grouping, hidden, inner);
    up.xPitch = input.strides[0];
    up.fanOut = topk;
    up.activation = layer.activation;
    packed::Problem down = groupedGemmOf(layer, grouping, inner, hidden);
    down.xPitch = up.yPitch;
    down.keepsF32 = true;
    const TypedMixing mixing{{out.extent(0), out.strides[0], down.yPitch, hidden, topk, grouping.ids}, out.dtype};

    const RouteTables routes = sortRoutes(plan, ids, grouping, up);
    const Buffer activations = addGroupedGemm(plan, up, &Args::up, input, routes);
    const Buffer outputs = addGroupedGemm(plan, down, &Args::down, activations, routes);
    plan.add(planOn(device, mixing), out, outputs, ids, weights);
    return plan.finish();
}

} // namespace infini::experts
