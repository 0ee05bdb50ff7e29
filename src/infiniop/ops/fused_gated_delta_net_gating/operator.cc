#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/expr.h"

#include <infiniop/ops/fused_gated_delta_net_gating.h>

using namespace infini;

namespace {

struct FusedGatedDeltaNetGating {
    static constexpr Signature kSignature{"fused_gated_delta_net_gating",
                                          output("g"),
                                          output("beta_output"),
                                          input("A_log"),
                                          input("a"),
                                          input("b"),
                                          input("dt_bias")};
    struct Args {
        void *g, *beta;
        const void *logs, *a, *b, *bias;
    };

    static Plan<Args> plan(const Device &device, const Tensor &g, const Tensor &beta_output, const Tensor &A_log,
                           const Tensor &a, const Tensor &b, const Tensor &dt_bias, float beta, float threshold) {
        requireDtype(NAMED(a), kFloatsUpTo32);
        requireRank(NAMED(a), 3, 3);
        requireAlike(NAMED(a), {NAMED(b)});
        requireSameDtype(NAMED(a), {NAMED(A_log), NAMED(dt_bias)});
        for (const Named ofHeads : {NAMED(A_log), NAMED(dt_bias)}) requireShape(ofHeads, Dims{a.shape[2]}, NAMED(a));
        requireDtype(NAMED(g), {kF32});
        requireShape(NAMED(g), a.shape, NAMED(a));
        requireAlike(NAMED(g), {NAMED(beta_output)});

        PlanBuilder<Args> plan(device);
        const Args &args = plan.args;
        const Expr root =
            math::exp(0.5 * plan.argument(args.logs, A_log)); // exp(A_log) may overflow although g does not.
        const Expr step =
            apply("softplus", {plan.argument(args.a, a) + plan.argument(args.bias, dt_bias), beta, threshold});
        assign({plan.argument(args.g, g), plan.argument(args.beta, beta_output)},
               {-root * step * root, math::sigmoid(plan.argument(args.b, b))});
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateFusedGatedDeltaNetGatingDescriptor(
    infiniopHandle_t handle, infiniopFusedGatedDeltaNetGatingDescriptor_t *desc_ptr, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta_output, infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t a,
    infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t dt_bias, float beta, float threshold) {
    return create<FusedGatedDeltaNetGating>(handle, desc_ptr, g, beta_output, A_log, a, b, dt_bias, beta, threshold);
}

infiniStatus_t infiniopGetFusedGatedDeltaNetGatingWorkspaceSize(infiniopFusedGatedDeltaNetGatingDescriptor_t desc,
                                                                size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFusedGatedDeltaNetGating(infiniopFusedGatedDeltaNetGatingDescriptor_t desc, void *workspace,
                                                size_t workspace_size, void *g, void *beta_output, const void *A_log,
                                                const void *a, const void *b, const void *dt_bias, void *stream) {
    return execute<FusedGatedDeltaNetGating>(desc, {workspace, workspace_size}, stream, g, beta_output, A_log, a, b,
                                             dt_bias);
}

infiniStatus_t infiniopDestroyFusedGatedDeltaNetGatingDescriptor(infiniopFusedGatedDeltaNetGatingDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(FusedGatedDeltaNetGating, FusedGatedDeltaNetGating::kSignature, .create = "beta threshold");
