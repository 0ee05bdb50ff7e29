#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/logaddexp.h>

using namespace infini;

namespace {

constexpr Signature kLogAddExp = elementwise::signature("logaddexp", "c", "a", "b");
using LogAddExp = elementwise::Operator<kLogAddExp>;

} // namespace

infiniStatus_t infiniopCreateLogAddExpDescriptor(infiniopHandle_t handle, infiniopLogAddExpDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                                 infiniopTensorDescriptor_t b) {
    return create<LogAddExp>(handle, desc_ptr, c, a, b, kFloats);
}

infiniStatus_t infiniopGetLogAddExpWorkspaceSize(infiniopLogAddExpDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLogAddExp(infiniopLogAddExpDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                                 const void *a, const void *b, void *stream) {
    return execute<LogAddExp>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyLogAddExpDescriptor(infiniopLogAddExpDescriptor_t desc) { return destroy(desc); }

OPERATOR(LogAddExp, LogAddExp::kSignature);
