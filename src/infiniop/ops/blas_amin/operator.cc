#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/extreme.h"

#include <infiniop/ops/blas_amin.h>

using namespace infini;

namespace {

struct BlasAmin {
    static constexpr Signature kSignature{"blas_amin", input("x").fromLowest(), output("result")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &result) {
        return reduction::planExtremePosition(device, x, result, -1);
    }

    static Args bind(const void *x, void *result) { return {result, {x}}; }
};

} // namespace

infiniStatus_t infiniopCreateBlasAminDescriptor(infiniopHandle_t handle, infiniopBlasAminDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t result) {
    return create<BlasAmin>(handle, desc_ptr, x, result);
}

infiniStatus_t infiniopGetBlasAminWorkspaceSize(infiniopBlasAminDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBlasAmin(infiniopBlasAminDescriptor_t desc, void *workspace, size_t workspace_size,
                                const void *x, void *result, void *stream) {
    return execute<BlasAmin>(desc, {workspace, workspace_size}, stream, x, result);
}

infiniStatus_t infiniopDestroyBlasAminDescriptor(infiniopBlasAminDescriptor_t desc) { return destroy(desc); }

OPERATOR(BlasAmin, BlasAmin::kSignature);
