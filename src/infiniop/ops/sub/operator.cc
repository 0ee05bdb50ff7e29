#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/sub.h>

using namespace infini;

namespace {

constexpr Signature kSub = elementwise::signature("sub", "c", "a", "b");
using Sub = elementwise::Operator<kSub>;

} // namespace

infiniStatus_t infiniopCreateSubDescriptor(infiniopHandle_t handle, infiniopSubDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Sub>(handle, desc_ptr, c, a, b, kFloats | kIndexTypes);
}

infiniStatus_t infiniopGetSubWorkspaceSize(infiniopSubDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSub(infiniopSubDescriptor_t desc, void *workspace, size_t workspace_size, void *c, const void *a,
                           const void *b, void *stream) {
    return execute<Sub>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroySubDescriptor(infiniopSubDescriptor_t desc) { return destroy(desc); }

OPERATOR(Sub, Sub::kSignature);
