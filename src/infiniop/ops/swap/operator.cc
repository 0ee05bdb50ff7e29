#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/swap.h>

using namespace infini;

namespace {

struct SwapVectors {
    static constexpr Signature kSignature{"swap", output("x"), output("y")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y) {
        blas1::requireOperands({NAMED(x), NAMED(y)}, {});
        return blas1::planUpdate(device, "Exchange", x, {wordOfSize(sizeOf(y.dtype)), y.shape, y.strides});
    }
};

} // namespace

infiniStatus_t infiniopCreateSwapDescriptor(infiniopHandle_t handle, infiniopSwapDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y) {
    return create<SwapVectors>(handle, desc_ptr, x, y);
}

infiniStatus_t infiniopGetSwapWorkspaceSize(infiniopSwapDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSwap(infiniopSwapDescriptor_t desc, void *workspace, size_t workspace_size, void *x, void *y,
                            void *stream) {
    return execute<SwapVectors>(desc, {workspace, workspace_size}, stream, x, y);
}

infiniStatus_t infiniopDestroySwapDescriptor(infiniopSwapDescriptor_t desc) { return destroy(desc); }

OPERATOR(Swap, SwapVectors::kSignature);
