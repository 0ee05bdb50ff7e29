#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/log1p.h>

using namespace infini;

namespace {

constexpr Signature kLog1p = elementwise::signature("log1p", "y", "x");
using Log1p = elementwise::Operator<kLog1p>;

} // namespace

infiniStatus_t infiniopCreateLog1pDescriptor(infiniopHandle_t handle, infiniopLog1pDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Log1p>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetLog1pWorkspaceSize(infiniopLog1pDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLog1p(infiniopLog1pDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Log1p>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyLog1pDescriptor(infiniopLog1pDescriptor_t desc) { return destroy(desc); }

OPERATOR(Log1p, Log1p::kSignature);
