#include "infiniop/core/operator.h"
#include "infiniop/copy/copy.h"

#include <infiniop/ops/broadcast_to.h>

using namespace infini;

namespace {

struct BroadcastTo {
    static constexpr Signature kSignature{"broadcast_to", output("y"), input("x")};
    using Args = copy::Copy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        requireDtype(NAMED(x), kAllTypes);
        requireSameDtype(NAMED(x), {NAMED(y)});
        const auto fits = [](int64_t from, int64_t to) { return from == to || from == 1; };
        REQUIRE(x.rank() <= y.rank() && std::equal(x.shape.rbegin(), x.shape.rend(), y.shape.rbegin(), fits), kBadShape,
                "x is {}, which does not broadcast to y of shape {}", x.shape, y.shape);
        Tensor repeated{x.dtype, y.shape, x.strides};
        repeated.strides.insert(repeated.strides.begin(), y.rank() - x.rank(), 0);
        return copy::planCopy(device, y, repeated);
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
