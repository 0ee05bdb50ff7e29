#include "infiniop/core/operator.h"
#include "infiniop/elementwise/copy/copy.h"

#include <infiniop/ops/broadcast_to.h>

using namespace infini;

namespace {

struct BroadcastTo {
    static constexpr Signature kSignature{"broadcast_to", output("y"), input("x")};
    using Args = copy::Copy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        requireDtype(NAMED(x), kAllTypes);
        requireSameDtype(NAMED(x), {NAMED(y)});
        return copy::planCopy(device, y, broadcast(NAMED(x), NAMED(y)));
    }
};

} // namespace

infiniStatus_t infiniopCreateBroadcastToDescriptor(infiniopHandle_t handle, infiniopBroadcastToDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<BroadcastTo>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetBroadcastToWorkspaceSize(infiniopBroadcastToDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBroadcastTo(infiniopBroadcastToDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, void *stream) {
    return execute<BroadcastTo>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyBroadcastToDescriptor(infiniopBroadcastToDescriptor_t desc) { return destroy(desc); }

OPERATOR(BroadcastTo, BroadcastTo::kSignature);
