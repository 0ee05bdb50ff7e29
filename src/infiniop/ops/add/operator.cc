#include "infiniop/elementwise/elementwise.h"

#include <infiniop/ops/add.h>

using namespace infini;

namespace {

#include "infiniop/ops/add/formula.h"

constexpr Signature kSignature = elementwise::signature("add", "c", "a", "b");
using Op = elementwise::Operator<kSignature>;

} // namespace

infiniStatus_t infiniopCreateAddDescriptor(infiniopHandle_t handle, infiniopAddDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Op>(handle, desc_ptr, c, a, b, elementwise::Formula(Add{}, kFloats | kIndexTypes));
}

infiniStatus_t infiniopGetAddWorkspaceSize(infiniopAddDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAdd(infiniopAddDescriptor_t desc, void *workspace, size_t workspace_size, void *c, const void *a,
                           const void *b, void *stream) {
    return execute<Op>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyAddDescriptor(infiniopAddDescriptor_t desc) { return destroy(desc); }
