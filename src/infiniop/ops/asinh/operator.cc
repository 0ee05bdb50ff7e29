#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/asinh.h>

using namespace infini;

namespace {

constexpr Signature kAsinh = elementwise::signature("asinh", "y", "x");
using Asinh = elementwise::Operator<kAsinh>;

} // namespace

infiniStatus_t infiniopCreateAsinhDescriptor(infiniopHandle_t handle, infiniopAsinhDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Asinh>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetAsinhWorkspaceSize(infiniopAsinhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAsinh(infiniopAsinhDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Asinh>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyAsinhDescriptor(infiniopAsinhDescriptor_t desc) { return destroy(desc); }

OPERATOR(Asinh, Asinh::kSignature);
