#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/erf.h>

using namespace infini;

namespace {

constexpr Signature kErf = elementwise::signature("erf", "y", "x");
using Erf = elementwise::Operator<kErf>;

} // namespace

infiniStatus_t infiniopCreateErfDescriptor(infiniopHandle_t handle, infiniopErfDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Erf>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetErfWorkspaceSize(infiniopErfDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopErf(infiniopErfDescriptor_t desc, void *workspace, size_t workspace_size, void *y, const void *x,
                           void *stream) {
    return execute<Erf>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyErfDescriptor(infiniopErfDescriptor_t desc) { return destroy(desc); }

OPERATOR(Erf, Erf::kSignature);
