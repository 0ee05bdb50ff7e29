#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/digamma.h>

using namespace infini;

namespace {

constexpr Signature kDigamma = elementwise::signature("digamma", "y", "x");
using Digamma = elementwise::Operator<kDigamma>;

} // namespace

infiniStatus_t infiniopCreateDigammaDescriptor(infiniopHandle_t handle, infiniopDigammaDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Digamma>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetDigammaWorkspaceSize(infiniopDigammaDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDigamma(infiniopDigammaDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                               const void *x, void *stream) {
    return execute<Digamma>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyDigammaDescriptor(infiniopDigammaDescriptor_t desc) { return destroy(desc); }

OPERATOR(Digamma, Digamma::kSignature);
