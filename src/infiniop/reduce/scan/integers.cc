// The kernels scan floats. So integers are cut into limbs, whose sums along the axis are exact in F64.
#include "infiniop/reduce/scan/integers.h"

#include "infiniop/elementwise/expr/operations.h"

#include <bit>

namespace infini::scan {

Plan<Args> planIntegerSums(const Device &device, const Tensor &y, const Tensor &x) {
    if (y.empty()) return {};
    constexpr int kExactBits = 53;
    const int limbBits = std::max(kExactBits - static_cast<int>(std::bit_width<uint64_t>(x.shape.back())), 1);
    const int bits = 8 * sizeOf(x.dtype);
    PlanBuilder<Args> plan(device);
    const Buffer terms = plan.argument(plan.args.src, x);
    Expr sums = 0;
    for (int low = 0; low < bits; low += limbBits) {
        const Expr shifted = terms >> low; // The last limb keeps the sign.
        const Expr limb = low + limbBits < bits ? shifted & ((int64_t{1} << limbBits) - 1) : shifted;
        sums = sums + (cast(scanAlong(Formula::kSum, limb, -1, kF64), kI64) << low);
    }
    assign(plan.argument(plan.args.dst, y), sums);
    return plan.finish();
}

} // namespace infini::scan
