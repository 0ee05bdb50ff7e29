#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/erfinv.h>

using namespace infini;

namespace {

constexpr Signature kErfinv = elementwise::signature("erfinv", "y", "x");
using Erfinv = elementwise::Operator<kErfinv>;

} // namespace

infiniStatus_t infiniopCreateErfinvDescriptor(infiniopHandle_t handle, infiniopErfinvDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Erfinv>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetErfinvWorkspaceSize(infiniopErfinvDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopErfinv(infiniopErfinvDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              const void *x, void *stream) {
    return execute<Erfinv>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyErfinvDescriptor(infiniopErfinvDescriptor_t desc) { return destroy(desc); }

OPERATOR(Erfinv, Erfinv::kSignature);
