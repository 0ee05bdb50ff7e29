#include "infiniop/core/operator.h"
#include "infiniop/core/views.h"
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/reduce/axes/distance.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/lp_norm.h>

#include <cmath>

using namespace infini;

namespace {

struct LpNormalize {
    static constexpr Signature kSignature{"lp_norm", output("output").orInPlace(), input("input")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, int givenAxis, int p,
                           float eps) {
        requireDtype(NAMED(input), kFloats);
        requireAlike(NAMED(input), {NAMED(output)});
        norm::requireEpsilon("eps", eps);
        const int axis = resolveAxis("axis", givenAxis, NAMED(input));
        const reduction::Formula norm = reduction::normOf(p);
        if (input.empty()) return {};
        const Tensor y = withAxisLast(output, axis);
        const Tensor x = withAxisLast(input, axis);

        if (p <= 2 && x.hasDenseRows() && y.hasDenseRows()) {
            const auto rows = norm::plan(device, {p == 1 ? norm::Kind::kL1Norm : norm::Kind::kL2Norm, y, x, eps});
            return {rows.workspace, [=](const Args &args, Context context) {
                        rows.run({args.output, args.inputs[0]}, context);
                    }};
        }

        PlanBuilder<Args> plan(device);
        const Buffer norms = plan.temporary(computeTypeOf(x.dtype), x.narrowed(-1, 1).shape);
        plan.add(
            reduction::plan(device, {norm, {x}, reduction::Axes{1} << (x.rank() - 1), {norms}}),
            [](const Args &args, void *measured) {
                return Args{measured, {args.inputs[0]}};
            },
            norms);
        const Buffer values = plan.argument(plan.args.inputs[0], x);
        const Expr divisor = maximum(norms, plan.scalar([eps](const Args &) { return eps; }));
        // A product is faster than a quotient, but the reciprocal of a subnormal norm could overflow.
        assign(plan.argument(plan.args.output, y), std::isnormal(eps) ? values * (1 / divisor) : values / divisor);
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateLPNormDescriptor(infiniopHandle_t handle, infiniopLPNormDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t output_desc,
                                              infiniopTensorDescriptor_t input_desc, int axis, int p, float eps) {
    return create<LpNormalize>(handle, desc_ptr, output_desc, input_desc, axis, p, eps);
}

infiniStatus_t infiniopGetLPNormWorkspaceSize(infiniopLPNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLPNorm(infiniopLPNormDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, void *stream) {
    return execute<LpNormalize>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyLPNormDescriptor(infiniopLPNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(LPNorm, LpNormalize::kSignature, .create = "axis p eps");
