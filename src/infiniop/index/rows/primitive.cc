// The Gather and Scatter primitives, on the devices that have this family's kernels.
#include "infiniop/core/primitives.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/index/rows/rows.h"
#include "infiniop/index/scatter/scatter.h"

namespace infini::rows {
namespace {

using GatherPrimitive = primitives::Gather;
using ScatterPrimitive = primitives::Scatter;

// `listed` has a slice for each index, which names one of `indexed`.
template <class Args>
Plan<Args> planSlices(const Device &device, const Tensor &listed, const Tensor &indexed, bool scatters,
                      const IndexRange &range) {
    Dims within = indexed.strides;
    within[0] = 0;
    Dims ofList(within.size());
    ofList[0] = 1;
    Loop points(listed.shape, {listed.strides, within, ofList});
    const bool hasRows = points.rank() > 0 && points.dims()[0].strides[2] == 0;
    const Loop::Dim row = points.take(hasRows ? 0 : points.rank());
    const auto copy = planOn(
        device,
        IndexedCopy{sizeOf(listed.dtype), row, points, {scatters, indexTypeOf(kI64), range, indexed.strides[0]}});
    return {copy.workspace, [copy](const Args &args, Context context) {
                const auto &[dst, src, indices] = args;
                copy.run({dst, src, indices}, context);
            }};
}

PlanFor<GatherPrimitive> planGatherPrimitive(const Device &device, const GatherPrimitive &p) {
    return planSlices<GatherPrimitive::Args>(device, p.y, p.x, false, p.range);
}

PlanFor<ScatterPrimitive> planScatterPrimitive(const Device &device, const ScatterPrimitive &p) {
    const Padding skipped{p.y.shape[0], p.y.shape[0]};
    if (p.operation == ScatterPrimitive::kStore)
        return planSlices<ScatterPrimitive::Args>(device, p.updates, p.y, true,
                                                  indexRange(device, "an index", 0, p.y.shape[0] - 1, skipped));
    Tensor indices{kI64, p.updates.shape, Dims(p.updates.shape.size())};
    indices.strides[0] = indices.shape[0] > 1 ? 1 : 0;
    const scattering::Rule rule{static_cast<scattering::Combine>(p.operation - ScatterPrimitive::kAssign)};
    const auto update = scattering::plan(device, {p.y, nullptr, indices, p.updates, 0, rule, "an index", skipped});
    return {update.workspace, [update](const ScatterPrimitive::Args &args, Context context) {
                update.run({args.y, nullptr, args.indices, args.updates}, context);
            }};
}

} // namespace
} // namespace infini::rows

BACKEND(rows, GatherPrimitive, cpu, planGatherPrimitive)
BACKEND(rows, GatherPrimitive, nvidia, planGatherPrimitive)
BACKEND(rows, ScatterPrimitive, cpu, planScatterPrimitive)
BACKEND(rows, ScatterPrimitive, nvidia, planScatterPrimitive)
