#include "infiniop/ops/embedding/lookup.h"

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"
#include "infiniop/ops/embedding/cuda/params.h"

namespace infini::embedding {
namespace {

PlanFor<Lookup> planNvidia(const nvidia::Device &device, const Lookup &lookup) {
    const nvidia::Nest tokens(lookup.tokens);
    const nvidia::SlotGrid grid(lookup.tokens, lookup.row, lookup.elementBytes, kThreads, 1);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/ops/embedding/cuda/kernel.cuh",
                     .kernels = {fmt::format("embedding::lookUp<{}, {}, {}>", wordOfSize(lookup.elementBytes),
                                             lookup.indexType, tokens.capacity())}})[0];

    return {.run = [=](const Lookup::Args &args, Context context) {
        const nvidia::SlotGrid::Cover &cover = grid.of(args.output);
        const LookupParams params{.output = args.output,
                                  .indices = args.indices,
                                  .weight = args.weight,
                                  .vocabulary = lookup.vocabulary,
                                  .weightPitch = lookup.weightPitch,
                                  .width = lookup.row.extent,
                                  .outputStride = lookup.row.strides[0],
                                  .weightStride = lookup.row.strides[1],
                                  .slotsPerRow = cover.slotsPerRow,
                                  .slots = cover.slots};
        kernel.launch(cover.shape, context.stream, &params, tokens.data());
    }};
}

} // namespace
} // namespace infini::embedding

BACKEND(embedding, Lookup, nvidia, planNvidia)
