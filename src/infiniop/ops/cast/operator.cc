#include "infiniop/core/operator.h"
#include "infiniop/gemm/quantize/cast.h"

#include <infiniop/ops/cast.h>

using namespace infini;

namespace {

struct Cast {
    static constexpr Signature kSignature{"cast", output("y"), input("x")};
    using Args = quantize::F8Cast::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        requireDtype(NAMED(y), kRealTypes);
        requireDtype(NAMED(x), kRealTypes);
        requireShape(NAMED(y), x.shape, NAMED(x));
        if (y.empty()) return {};
        PlanBuilder<Args> steps(device);
        quantize::castInto(steps.argument(steps.args.y, y), steps.argument(steps.args.x, x));
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateCastDescriptor(infiniopHandle_t handle, infiniopCastDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Cast>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetCastWorkspaceSize(infiniopCastDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCast(infiniopCastDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Cast>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyCastDescriptor(infiniopCastDescriptor_t desc) { return destroy(desc); }

OPERATOR(Cast, Cast::kSignature);
