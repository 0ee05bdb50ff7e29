#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/extreme.h"

#include <infiniop/ops/blas_amax.h>

using namespace infini;

namespace {

struct BlasAmax {
    static constexpr Signature kSignature{"blas_amax", input("x").fromLowest(), output("result")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &result) {
        return reduction::planExtremePosition(device, x, result, 1);
    }

    static Args bind(const void *x, void *result) { return {result, {x}}; }
};

} // namespace

infiniStatus_t infiniopCreateBlasAmaxDescriptor(infiniopHandle_t handle, infiniopBlasAmaxDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t result) {
    return create<BlasAmax>(handle, desc_ptr, x, result);
}

infiniStatus_t infiniopGetBlasAmaxWorkspaceSize(infiniopBlasAmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBlasAmax(infiniopBlasAmaxDescriptor_t desc, void *workspace, size_t workspace_size,
                                const void *x, void *result, void *stream) {
    return execute<BlasAmax>(desc, {workspace, workspace_size}, stream, x, result);
}

infiniStatus_t infiniopDestroyBlasAmaxDescriptor(infiniopBlasAmaxDescriptor_t desc) { return destroy(desc); }

OPERATOR(BlasAmax, BlasAmax::kSignature);
