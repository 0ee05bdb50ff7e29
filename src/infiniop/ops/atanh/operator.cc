#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/atanh.h>

using namespace infini;

namespace {

constexpr Signature kAtanh = elementwise::signature("atanh", "y", "a");
using Atanh = elementwise::Operator<kAtanh>;

} // namespace

infiniStatus_t infiniopCreateAtanhDescriptor(infiniopHandle_t handle, infiniopAtanhDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t a) {
    return create<Atanh>(handle, desc_ptr, y, a, kFloats);
}

infiniStatus_t infiniopGetAtanhWorkspaceSize(infiniopAtanhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAtanh(infiniopAtanhDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *a, void *stream) {
    return execute<Atanh>(desc, {workspace, workspace_size}, stream, y, a);
}

infiniStatus_t infiniopDestroyAtanhDescriptor(infiniopAtanhDescriptor_t desc) { return destroy(desc); }

OPERATOR(Atanh, Atanh::kSignature);
