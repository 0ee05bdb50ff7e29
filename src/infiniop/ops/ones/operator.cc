#include "infiniop/elementwise/copy/constant.h"

#include <infiniop/ops/ones.h>

using namespace infini;

namespace {

constexpr Signature kOnes{"ones", output("y"), ignored("x")};
using Ones = fill::Constant<kOnes, 1>;

} // namespace

infiniStatus_t infiniopCreateOnesDescriptor(infiniopHandle_t handle, infiniopOnesDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Ones>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetOnesWorkspaceSize(infiniopOnesDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopOnes(infiniopOnesDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Ones>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyOnesDescriptor(infiniopOnesDescriptor_t desc) { return destroy(desc); }

OPERATOR(Ones, Ones::kSignature);
