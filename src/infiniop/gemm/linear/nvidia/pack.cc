#include "infiniop/gemm/linear/checkpoint.h"
#include "infiniop/gemm/linear/cuda/params.h"
#include "infiniop/gemm/linear/nvidia/records.h"

#include <numeric>

namespace infini::linear {
namespace {

// `others` are where the first members of PackParams point.
void addRecordPacking(Builder &plan, const nvidia::Kernel &kernel, const PackParams &sizes, const ColumnTile &tile,
                      const std::array<Location, 5> &others) {
    const std::array<Buffer, 5> parts{tile.codes, tile.scales, tile.offsets, tile.superScales, tile.superMinima};
    std::vector<Location> used(others.begin(), others.end());
    std::array<Lines, 5> strides{};
    for (size_t i = 0; i < parts.size(); ++i) {
        used.push_back(parts[i].location);
        if (parts[i].plan != nullptr) strides[i] = {nullptr, parts[i].strides[0], parts[i].strides[1]};
    }
    const nvidia::LaunchShape shape(int64_t{sizes.extents.panels()} * sizes.extents.chunks(), kPackThreads);
    const Plan<PackParams> launch{
        .run = [=](const PackParams &params, Context context) { kernel.launch(shape, context.stream, &params); }};
    plan.addStep(launch, used, [=](const Frame &frame) {
        const auto at = [&](size_t i) { return frame[others[i]]; };
        const auto lines = [&](size_t i) {
            return Lines{frame[used[others.size() + i]], strides[i].lineStride, strides[i].columnStride};
        };
        return PackParams{at(0),    at(1),    at(2),    at(3),         at(4),        lines(0),      lines(1),
                          lines(2), lines(3), lines(4), sizes.extents, sizes.inputs, sizes.encoding};
    });
}

Plan<PackArgs> planNvidiaPacking(const nvidia::Device &device, const Packing &packing) {
    const Layout &layout = packing.checkpoint.layout;
    const Records records(layout);
    const nvidia::Kernel kernel = device.load(
        {.file = "infiniop/gemm/linear/cuda/pack.cuh",
         .kernels = {fmt::format("linear::packRecords<mixed::Code({})>", static_cast<int>(layout.code))}})[0];
    PackParams sizes{
        .extents = extentsOf(layout), .inputs = static_cast<int>(layout.sizeK), .encoding = records.record.encoding};

    PlanBuilder<PackArgs> plan(device);
    const PackingStart start = startPacking(plan, packing, records.orderByte);
    const Buffer factor = plan.temporary(kF32, {1});
    assign(factor, start.factor);
    const Dims panels{sizes.extents.panels(), int64_t{sizes.extents.chunks()} * records.record.bytes()};
    const Buffer all = start.packed.with(Tensor::dense(INFINI_DTYPE_U8, panels), records.firstByte);
    const Buffer columnScales = start.packed.with(Tensor::dense(kF32, Dims{layout.columns}));

    const int64_t width = roundUp(tileSizeFor(layout.columns, layout.slots()), std::lcm(kStripColumns, mixed::kPanel));
    plan.forEachTile(layout.columns, width, [&](const Slice &columns) {
        sizes.extents.columns = static_cast<int>(columns.size);
        const ColumnTile tile = packing.checkpoint.read(start.sources, columns);
        const Buffer peaks = layout.scale == Scale::kE8M0 ? maxAlong(tile.scales, 0, kF32) : Buffer{};
        addRecordPacking(plan, kernel, sizes, tile,
                         {all.slice(0, inUnitsOf(mixed::kPanel, columns)).location,
                          columnScales.slice(0, columns).location, factor.location, start.order.location,
                          peaks.location});
    });
    return plan.finish();
}

} // namespace
} // namespace infini::linear

BACKEND(linear, Packing, nvidia, planNvidiaPacking)
