#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/log10.h>

using namespace infini;

namespace {

constexpr Signature kLog10 = elementwise::signature("log10", "y", "x");
using Log10 = elementwise::Operator<kLog10>;

} // namespace

infiniStatus_t infiniopCreateLog10Descriptor(infiniopHandle_t handle, infiniopLog10Descriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Log10>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetLog10WorkspaceSize(infiniopLog10Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLog10(infiniopLog10Descriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Log10>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyLog10Descriptor(infiniopLog10Descriptor_t desc) { return destroy(desc); }

OPERATOR(Log10, Log10::kSignature);
