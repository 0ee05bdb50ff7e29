#include "infiniop/gemm/packed/permuted.h"

#include "infiniop/core/builder.h"

namespace infini::packed {

Plan<Args> planPermuted(const Device &device, const Problem &problem, Plan<PermuteArgs> permute,
                        const std::function<Plan<Args>(const Problem &)> &planInOrder) {
    PlanBuilder<Args> plan(device);
    const Buffer ordered = plan.temporary(problem.xType, {problem.rows, problem.format.sizeK});
    Problem dense = problem;
    dense.xPitch = ordered.strides[0];
    Plan<Args> direct = planInOrder(problem);
    plan.add(
        std::move(permute),
        [](const Args &args, void *y) {
            return PermuteArgs{y, args.x, args.permutation};
        },
        ordered);
    plan.add(
        dense.xPitch == problem.xPitch ? direct : planInOrder(dense),
        [](Args args, const void *x) {
            args.x = x;
            return args;
        },
        ordered);
    Plan<Args> permuted = plan.finish();
    const size_t workspace = std::max(direct.workspace, permuted.workspace);
    return {workspace,
            [direct = std::move(direct.run), permuted = std::move(permuted.run)](const Args &args, Context context) {
                (args.permutation != nullptr ? permuted : direct)(args, context);
            }};
}

} // namespace infini::packed
