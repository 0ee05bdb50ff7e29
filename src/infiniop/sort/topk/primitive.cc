// The Sort primitive, on the devices that have this engine's kernels: a top-k of everything.
#include "infiniop/core/builder.h"
#include "infiniop/core/primitives.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/sort/topk/topk.h"

namespace infini::topk {
namespace {

using SortPrimitive = primitives::Sort;

PlanFor<SortPrimitive> planSortPrimitive(const Device &device, const SortPrimitive &p) {
    BuilderFor<SortPrimitive> plan(device);
    const Buffer keys = plan.argument(plan.args.keys, kI64, {p.rows, p.length});
    const Buffer positions = plan.argument(plan.args.positions, keys);
    const Buffer sorted = plan.temporaryLike(keys);
    plan.add(topk::plan(device, {.axis = 1, .k = p.length, .largest = false}, sorted, positions, keys), sorted,
             positions, keys);
    return plan.finish();
}

} // namespace
} // namespace infini::topk

BACKEND(topk, SortPrimitive, cpu, planSortPrimitive)
BACKEND(topk, SortPrimitive, nvidia, planSortPrimitive)
