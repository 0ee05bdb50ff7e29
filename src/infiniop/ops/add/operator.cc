#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/add.h>

using namespace infini;

namespace {

constexpr Signature kAdd = elementwise::signature("add", "c", "a", "b");
using Add = elementwise::Operator<kAdd>;

} // namespace

infiniStatus_t infiniopCreateAddDescriptor(infiniopHandle_t handle, infiniopAddDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Add>(handle, desc_ptr, c, a, b, kFloats | kIndexTypes);
}

infiniStatus_t infiniopGetAddWorkspaceSize(infiniopAddDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAdd(infiniopAddDescriptor_t desc, void *workspace, size_t workspace_size, void *c, const void *a,
                           const void *b, void *stream) {
    return execute<Add>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyAddDescriptor(infiniopAddDescriptor_t desc) { return destroy(desc); }

OPERATOR(Add, Add::kSignature);
