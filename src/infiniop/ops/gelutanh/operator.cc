#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/gelutanh.h>

using namespace infini;

namespace {

constexpr Signature kGeluTanh = elementwise::signature("gelutanh", "y", "x");
using GeluTanh = elementwise::Operator<kGeluTanh>;

} // namespace

infiniStatus_t infiniopCreateGeluTanhDescriptor(infiniopHandle_t handle, infiniopGeluTanhDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<GeluTanh>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetGeluTanhWorkspaceSize(infiniopGeluTanhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGeluTanh(infiniopGeluTanhDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                const void *x, void *stream) {
    return execute<GeluTanh>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyGeluTanhDescriptor(infiniopGeluTanhDescriptor_t desc) { return destroy(desc); }

OPERATOR(GeluTanh, GeluTanh::kSignature);
