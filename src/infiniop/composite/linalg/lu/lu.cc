#include "infiniop/composite/linalg/lu/lu.h"

#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/gemm/dense/gemm.h"

namespace infini::lu {

// A matrix and its transpose have one determinant, so the rows of x serve as the columns to factor.
PlanFor<Problem> planInPanels(const Device &device, const Problem &problem, const PanelMethod &method) {
    const Tensor &x = problem.x;
    const int64_t size = x.shape[0];
    const int64_t elementBytes = sizeOf(x.dtype);
    // An odd number of cache lines, so that neighbouring columns do not compete for one set.
    const int64_t line = 64 / elementBytes;
    const int64_t pitch = (ceilDiv(size, line) | 1) * line;
    const auto block = [&](int64_t columns, int64_t rows) {
        return Tensor{x.dtype, {columns, rows}, {columns > 1 ? pitch : 0, rows > 1 ? 1 : 0}};
    };
    WorkspaceLayout layout;
    layout.reserve(size, pitch * elementBytes);
    const size_t progressOffset = layout.reserve(sizeof(Progress));

    struct Step {
        int64_t width;
        Plan<PanelArgs> factor;
        Plan<gemm::Args> update;
    };
    std::vector<Step> steps;
    size_t scratchBytes = 0;
    for (int left = static_cast<int>(size); left > 0;) {
        const Panel panel{pitch, left, std::min(method.width(left), left), steps.empty()};
        left -= panel.width;
        steps.push_back({panel.width, method.plan(panel),
                         gemm::plan(device, block(left, left), block(left, panel.width), block(panel.width, left))});
        scratchBytes = std::max(scratchBytes, steps.back().update.workspace);
    }
    const size_t scratch = layout.reserve(static_cast<int64_t>(scratchBytes));

    return {layout.size(),
            [=, start = copy::planCopy(device, block(size, size), x)](const Problem::Args &args, Context context) {
                void *square = context.workspace;
                start.run({square, args.x}, context);
                for (const Step &step : steps) {
                    step.factor.run({square, static_cast<Progress *>(context.from(progressOffset).workspace), args.y},
                                    context);
                    const void *upper = advance(square, step.width * pitch * elementBytes);
                    const void *lower = advance(square, step.width * elementBytes);
                    square = advance(square, step.width * (pitch + 1) * elementBytes);
                    step.update.run({square, upper, lower, -1, 1}, context.from(scratch));
                }
            }};
}

} // namespace infini::lu
