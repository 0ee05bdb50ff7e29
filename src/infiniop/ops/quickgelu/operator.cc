#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/quickgelu.h>

using namespace infini;

namespace {

constexpr Signature kQuickGelu = elementwise::signature("quickgelu", "y", "x");
using QuickGelu = elementwise::Operator<kQuickGelu>;

} // namespace

infiniStatus_t infiniopCreateQuickGeluDescriptor(infiniopHandle_t handle, infiniopQuickGeluDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<QuickGelu>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetQuickGeluWorkspaceSize(infiniopQuickGeluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopQuickGelu(infiniopQuickGeluDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void *x, void *stream) {
    return execute<QuickGelu>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyQuickGeluDescriptor(infiniopQuickGeluDescriptor_t desc) { return destroy(desc); }

OPERATOR(QuickGelu, QuickGelu::kSignature);
