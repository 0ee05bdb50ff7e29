#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/logaddexp2.h>

using namespace infini;

namespace {

constexpr Signature kLogAddExp2 = elementwise::signature("logaddexp2", "c", "a", "b");
using LogAddExp2 = elementwise::Operator<kLogAddExp2>;

} // namespace

infiniStatus_t infiniopCreateLogAddExp2Descriptor(infiniopHandle_t handle, infiniopLogAddExp2Descriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                                  infiniopTensorDescriptor_t b) {
    return create<LogAddExp2>(handle, desc_ptr, c, a, b, kFloats);
}

infiniStatus_t infiniopGetLogAddExp2WorkspaceSize(infiniopLogAddExp2Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLogAddExp2(infiniopLogAddExp2Descriptor_t desc, void *workspace, size_t workspace_size, void *c,
                                  const void *a, const void *b, void *stream) {
    return execute<LogAddExp2>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyLogAddExp2Descriptor(infiniopLogAddExp2Descriptor_t desc) { return destroy(desc); }

OPERATOR(LogAddExp2, LogAddExp2::kSignature);
