// The Reduce primitive, on the devices that have this engine's kernels.
#include "infiniop/core/primitives.h"
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/reduce/axes/reduction.h"

namespace infini::reduction {
namespace {

using ReducePrimitive = primitives::Reduce;

PlanFor<ReducePrimitive> planReducePrimitive(const Device &device, const ReducePrimitive &p) {
    constexpr int64_t kLongestRow = 65536; // An expression gives a row to one thread or block.
    BuilderFor<ReducePrimitive> plan(device);
    const Buffer y = plan.argument(plan.args.dst, p.y);
    const Buffer x = plan.argument(plan.args.src, p.x);
    const bool adds = p.operation == ReducePrimitive::kSum;
    if (adds && x.dtype != kI64 && (!x.hasDenseRows() || x.extent(-1) > kLongestRow)) {
        plan.add(reduction::plan(device, {{Unchanged{}, Total{}}, {x}, Axes{1} << (x.rank() - 1), {y}}),
                 [](const auto &args) {
                     return Args{args.dst, {args.src}};
                 });
    } else {
        assign(y, adds ? rowSum(x) : rowMax(x));
    }
    return plan.finish();
}

} // namespace
} // namespace infini::reduction

BACKEND(reduction, ReducePrimitive, cpu, planReducePrimitive)
BACKEND(reduction, ReducePrimitive, nvidia, planReducePrimitive)
