#include "infiniop/elementwise/elementwise.h"

#include <infiniop/ops/sub.h>

using namespace infini;

namespace {

#include "infiniop/ops/sub/formula.h"

constexpr Signature kSignature = elementwise::signature("sub", "c", "a", "b");
using Op = elementwise::Operator<kSignature>;

} // namespace

infiniStatus_t infiniopCreateSubDescriptor(infiniopHandle_t handle, infiniopSubDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Op>(handle, desc_ptr, c, a, b, elementwise::Formula(Sub{}, kFloats | kIndexTypes));
}

infiniStatus_t infiniopGetSubWorkspaceSize(infiniopSubDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSub(infiniopSubDescriptor_t desc, void *workspace, size_t workspace_size, void *c, const void *a,
                           const void *b, void *stream) {
    return execute<Op>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroySubDescriptor(infiniopSubDescriptor_t desc) { return destroy(desc); }
