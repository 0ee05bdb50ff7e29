#include "infiniop/core/operator.h"
#include "infiniop/core/views.h"
#include "infiniop/elementwise/expr/builtin.h"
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

        const Tensor norms = Tensor::dense(computeTypeOf(x.dtype), x.narrowed(-1, 1).shape);
        const Plan<Args> measure = reduction::plan(device, {norm, {x}, reduction::Axes{1} << (x.rank() - 1), {norms}});
        // A product is faster than a quotient, but the reciprocal of a subnormal norm could overflow.
        const char *text = std::isnormal(eps) ? "y = x * (1 / maximum(n, eps))" : "y = x / maximum(n, eps)";
        const auto divide = expr::planBuiltin(device, text, {NAMED(y), NAMED(x), named("n", norms), {"eps", eps}});
        WorkspaceLayout layout;
        layout.reserve(norms.denseBytes());
        const size_t scratch = layout.reserve(static_cast<int64_t>(std::max(measure.workspace, divide.workspace)));
        return {layout.size(), [=](const Args &args, Context context) {
                    measure.run({context.workspace, {args.inputs[0]}}, context.from(scratch));
                    divide.run({args.output, {args.inputs[0], context.workspace}}, context.from(scratch));
                }};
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

#include "infiniop/core/introspection.h"
OPERATOR(LPNorm, LpNormalize::kSignature, .create = "axis p eps");
