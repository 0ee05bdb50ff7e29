#include "infiniop/composite/moe/experts/experts.h"

#include "infiniop/composite/moe/routing/routing.h"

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

Plan<Args> plan(const Device &device, const Layer &layer) {
    const Tensor &input = *layer.input.tensor;
    requireDtype(layer.input, kFloatsUpTo32);
    requireRank(layer.input, 2, 2);
    requireAlike(layer.input, {layer.out});
    requireDenseRows({layer.input, layer.out});
    routing::Grouping grouping = routing::groupingOf(device, layer.ids, layer.experts);
    const int64_t topk = layer.ids.tensor->shape[1];
    requireShape(layer.ids, Dims{input.shape[0], topk}, layer.input);
    requireDtype(layer.weights, {kF32});
    requireShape(layer.weights, layer.ids.tensor->shape, layer.ids);
    requireDense({layer.weights});
    REQUIRE(topk > 0 && layer.inner > 0, kBadShape,
            "each token has {} experts of inner width {}; need 1 or more of both", topk, layer.inner);
    if (input.empty()) return {};

    const int hidden = widthOf(NAMED(input), 1);
    const int inner = packed::extentOf("inner features", layer.inner);
    // A single token's routes have no weights to share.
    const bool unsorted = input.shape[0] == 1;
    const auto gemmOf = [&](int depth, int columns) {
        const int bits = layer.packing == packed::Packing::kPlain ? 8 * sizeOf(input.dtype) : 4;
        return packed::Problem{
            {.format =
                 {.packing = layer.packing, .bits = bits, .sizeK = depth, .columns = columns, .columnStride = depth},
             .rows = grouping.routes,
             .yPitch = roundUp(columns, 8),
             .experts = grouping.experts,
             .tileRows = unsorted ? packed::kLoneTileRows : packed::tileRowsFor(grouping.routes, grouping.experts),
             .unsorted = unsorted},
            input.dtype,
            input.dtype};
    };
    packed::Problem first = gemmOf(hidden, inner);
    first.xPitch = input.strides[0];
    first.fanOut = static_cast<int>(topk);
    first.activation = layer.activation;
    packed::Problem second = gemmOf(inner, hidden);
    second.xPitch = first.yPitch;
    second.keepsF32 = true;
    grouping.blockSize = first.tileRows;

    routing::Grouping unreported = grouping; // A GPU's mixing sees every id, and a fault is reported once.
    unreported.ids.record = nullptr;
    const auto group = planOn(device, unreported);
    const Plan<packed::Args> gemms[] = {planOn(device, first), planOn(device, second)};
    const auto mix = planOn(device, TypedMixing{{input.shape[0], layer.out.tensor->strides[0], second.yPitch, hidden,
                                                 first.fanOut, grouping.ids},
                                                input.dtype});
    WorkspaceLayout layout;
    const size_t tablesOffset = layout.reserve(first.tiles() * (first.tileRows + 1) + 1, sizeof(int));
    const size_t activations = layout.reserve(grouping.routes, first.yPitch * sizeOf(input.dtype));
    const size_t outputs = layout.reserve(grouping.routes, second.yPitch * sizeOf(kF32));
    const size_t scratchOffset =
        layout.reserve(static_cast<int64_t>(std::max({group.workspace, gemms[0].workspace, gemms[1].workspace})));

    return {layout.size(),
            [=, tiles = first.tiles(), places = first.tiles() * first.tileRows](const Args &args, Context context) {
                const Context scratch = context.from(scratchOffset);
                const auto *ids = static_cast<const int *>(args.ids);
                int *order = static_cast<int *>(context.from(tablesOffset).workspace);
                int *experts = order + places, *length = experts + tiles;
                if (!unsorted)
                    group.run({.ids = ids, .order = order, .blockExperts = experts, .length = length, .pads = true},
                              scratch);
                const packed::Routes routes{order, unsorted ? ids : experts, length};
                void *activated = context.from(activations).workspace;
                void *results = context.from(outputs).workspace;
                gemms[0].run({.y = activated,
                              .x = args.input,
                              .weights = args.first,
                              .bias = args.firstBias,
                              .routes = routes,
                              .tables = {args.tables[0], args.tables[1]}},
                             scratch);
                gemms[1].run({.y = results,
                              .x = activated,
                              .weights = args.second,
                              .bias = args.secondBias,
                              .routes = routes,
                              .tables = {args.tables[2]}},
                             scratch);
                mix.run({args.out, static_cast<const float *>(results), ids, static_cast<const float *>(args.weights)},
                        scratch);
            }};
}

} // namespace infini::experts
