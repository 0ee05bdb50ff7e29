#include "infiniop/composite/linalg/lu/lu.h"

#include "infiniop/elementwise/expr/operations.h"

namespace infini::lu {

// A matrix and its transpose have one determinant, so the rows of x serve as the columns to factor.
PlanFor<Problem> planInPanels(const Device &device, const Problem &problem, const PanelMethod &method) {
    const Dtype dtype = problem.x.dtype;
    const int64_t size = problem.x.shape[0];
    // An odd number of cache lines, so that neighbouring columns do not compete for one set.
    const int64_t line = 64 / sizeOf(dtype);
    const int64_t pitch = (ceilDiv(size, line) | 1) * line;

    BuilderFor<Problem> plan(device);
    const Buffer y = plan.argument(plan.args.y, dtype, {1});
    const Buffer progress = plan.temporary(INFINI_DTYPE_U8, {sizeof(Progress)});
    Buffer square = plan.temporary(dtype, {size, pitch}).slice(1, 0, size);
    plan.copy(square, plan.argument(plan.args.x, problem.x));
    while (!square.empty()) {
        const auto left = static_cast<int>(square.extent(0));
        const int width = std::min(method.width(left), left);
        plan.add(method.plan({pitch, left, width, left == size}), square, progress, y);
        const Buffer lower = square.slice(0, 0, width).slice(1, width, left - width);
        const Buffer others = square.slice(0, width, left - width);
        square = others.slice(1, width, left - width);
        matmulInto(square, others.slice(1, 0, width), lower, -1, 1);
    }
    return plan.finish();
}

} // namespace infini::lu
