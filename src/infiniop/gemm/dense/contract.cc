#include "infiniop/gemm/dense/contract.h"

#include "infiniop/core/views.h"
#include "infiniop/elementwise/expr/expr.h"

namespace infini::gemm {
namespace {

std::optional<Tensor> matrixOf(const Tensor &tensor, const Flattened &flattened) {
    const std::optional<Tensor> matrix = asMatrix(tensor, flattened.split);
    return matrix && flattened.transposed ? matrix->permuted({1, 0}) : matrix;
}

} // namespace

Plan<ContractionArgs> planContraction(const Device &device, const Contraction &p) {
    if (p.c.tensor.empty()) return {};
    const auto bind = [alpha = p.alpha, beta = p.beta](const ContractionArgs & /*args*/, void *c, const void *a,
                                                       const void *b) {
        return Args{c, a, b, alpha, beta};
    };
    const std::optional<Tensor> cMatrix = matrixOf(p.c.tensor, p.c);
    const std::optional<Tensor> aMatrix = matrixOf(p.a.tensor, p.a);
    const std::optional<Tensor> bMatrix = matrixOf(p.b.tensor, p.b);
    const bool writesDirectly = cMatrix && canWrite(*cMatrix);
    if (writesDirectly && aMatrix && bMatrix && p.beta == 0 && !p.a.tensor.empty()) {
        Plan<Args> gemm = plan(device, *cMatrix, *aMatrix, *bMatrix);
        return {gemm.workspace, [bind, run = std::move(gemm.run)](const ContractionArgs &args, Context context) {
                    run(bind(args, args.c, args.a, args.b), context);
                }};
    }

    PlanBuilder<ContractionArgs> plan(device);
    const Buffer out = plan.argument(plan.args.c, p.c.tensor);
    const auto addend = [&] { return plan.argument(plan.args.addend, *p.addend); };
    if (p.a.tensor.empty()) {
        assign(out, p.beta == 0 ? 0 : addend() * p.beta);
        return plan.finish();
    }
    const Buffer c = plan.stageOutput(out, writesDirectly);
    if (p.beta != 0) plan.copy(c, addend());
    const Buffer a = plan.stageInput(plan.argument(plan.args.a, p.a.tensor), aMatrix.has_value());
    const Buffer b = plan.stageInput(plan.argument(plan.args.b, p.b.tensor), bMatrix.has_value());
    plan.add(gemm::plan(device, matrixOf(c, p.c).value(), matrixOf(a, p.a).value(), matrixOf(b, p.b).value()), bind, c,
             a, b);
    return plan.finish();
}

} // namespace infini::gemm
