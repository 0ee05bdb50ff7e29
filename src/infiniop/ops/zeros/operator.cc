#include "infiniop/elementwise/copy/constant.h"

#include <infiniop/ops/zeros.h>

using namespace infini;

namespace {

constexpr Signature kZeros{"zeros", output("y"), ignored("x")};
using Zeros = fill::Constant<kZeros, 0>;

} // namespace

infiniStatus_t infiniopCreateZerosDescriptor(infiniopHandle_t handle, infiniopZerosDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Zeros>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetZerosWorkspaceSize(infiniopZerosDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopZeros(infiniopZerosDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Zeros>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyZerosDescriptor(infiniopZerosDescriptor_t desc) { return destroy(desc); }

OPERATOR(Zeros, Zeros::kSignature);
