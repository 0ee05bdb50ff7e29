#include "infiniop/copy/indexed.h"

#include "infiniop/copy/cuda/indexed_params.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/slots.h"

namespace infini::copy {
namespace {

PlanFor<IndexedCopy> planIndexedOnNvidia(const nvidia::Device &device, const IndexedCopy &copy) {
    const bool scatters = copy.addressing.scatters;
    const nvidia::Nest points(copy.points);
    const nvidia::SlotGrid grid(copy.points, copy.row, copy.elementBytes, kIndexedThreads, 1);
    const nvidia::Kernel kernel =
        device.load({.file = "infiniop/copy/cuda/indexed.cuh",
                     .kernels = {fmt::format("copy::copyIndexed<{}, {}, {}>", wordOfSize(copy.elementBytes), scatters,
                                             points.capacity())}})[0];
    const Divisor pageSize = nvidia::divisorOf(copy.addressing.pageSize);

    return {.run = [=](const IndexedCopy::Args &args, Context context) {
        const nvidia::SlotGrid::Cover &cover = grid.of(scatters ? args.src : args.dst);
        const IndexedParams params{.dst = args.dst,
                                   .src = args.src,
                                   .indices = args.indices,
                                   .addressing = copy.addressing,
                                   .pageSize = pageSize,
                                   .width = copy.row.extent,
                                   .dstStride = copy.row.strides[scatters ? 1 : 0],
                                   .srcStride = copy.row.strides[scatters ? 0 : 1],
                                   .slotsPerRow = cover.slotsPerRow,
                                   .slots = cover.slots};
        kernel.launch(cover.shape, context.stream, &params, points.data());
    }};
}

} // namespace
} // namespace infini::copy

BACKEND(copy, IndexedCopy, nvidia, planIndexedOnNvidia)
