#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/mul_scalar.h>

using namespace infini;

namespace {

struct MulScalar {
    static constexpr Signature kSignature = elementwise::signature("mul_scalar", "output", "input");
    struct Args {
        void *output;
        const void *input;
        double alpha;
    };

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireDtype(NAMED(output), kFloats);
        requireAlike(NAMED(output), {NAMED(input)});
        PlanBuilder<Args> plan(device);
        assign(plan.argument(plan.args.output, output),
               plan.argument(plan.args.input, input) * plan.scalar(&Args::alpha));
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateMulScalarDescriptor(infiniopHandle_t handle, infiniopMulScalarDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<MulScalar>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetMulScalarWorkspaceSize(infiniopMulScalarDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMulScalar(infiniopMulScalarDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, const void *input, double alpha, void *stream) {
    return execute<MulScalar>(desc, {workspace, workspace_size}, stream, output, input, alpha);
}

infiniStatus_t infiniopDestroyMulScalarDescriptor(infiniopMulScalarDescriptor_t desc) { return destroy(desc); }

OPERATOR(MulScalar, MulScalar::kSignature, .run = "alpha");
