#include "infiniop/gemm/dense/contract.h"

#include "infiniop/core/views.h"
#include "infiniop/elementwise/copy/staged.h"
#include "infiniop/elementwise/expr/builtin.h"

namespace infini::gemm {
namespace {

std::optional<Tensor> matrixOf(const Tensor &tensor, const Flattened &flattened) {
    const std::optional<Tensor> matrix = asMatrix(tensor, flattened.split);
    return matrix && flattened.transposed ? matrix->permuted({1, 0}) : matrix;
}

copy::StagedInput stage(const Device &device, const Flattened &input, WorkspaceLayout &layout) {
    return {device, input.tensor, matrixOf(input.tensor, input).has_value(), layout};
}

Plan<ContractionArgs> planEmptySum(const Device &device, const Contraction &p) {
    if (p.beta == 0) return copy::planConstant(device, p.c.tensor, &ContractionArgs::c, 0);
    const auto scale =
        expr::planBuiltin(device, "c = beta * x", {named("c", p.c.tensor), named("x", p.addend), {"beta", p.beta}});
    return {scale.workspace, [scale](const ContractionArgs &args, Context context) {
                scale.run({args.c, {args.addend}}, context);
            }};
}

} // namespace

Plan<ContractionArgs> planContraction(const Device &device, const Contraction &p) {
    if (p.c.tensor.empty()) return {};
    if (p.a.tensor.empty()) return planEmptySum(device, p);

    WorkspaceLayout layout;
    const std::optional<Tensor> direct = matrixOf(p.c.tensor, p.c);
    const copy::StagedOutput c(device, p.c.tensor, direct && canWrite(*direct), layout);
    const copy::StagedInput a = stage(device, p.a, layout);
    const copy::StagedInput b = stage(device, p.b, layout);
    const auto start = p.beta != 0 ? copy::planCopy(device, c.tensor, *p.addend) : PlanFor<copy::Copy>();
    const Plan<Args> product =
        plan(device, matrixOf(c.tensor, p.c).value(), matrixOf(a.tensor, p.a).value(), matrixOf(b.tensor, p.b).value());
    const size_t scratch = layout.reserve(static_cast<int64_t>(product.workspace));
    return {layout.size(), [=, alpha = p.alpha, beta = p.beta](const ContractionArgs &args, Context context) {
                void *target = c.target(args.c, context);
                if (target != args.addend) start.run({target, args.addend}, context);
                product.run({target, a.prepare(args.a, context), b.prepare(args.b, context), alpha, beta},
                            context.from(scratch));
                c.deliver(args.c, context);
            }};
}

} // namespace infini::gemm
