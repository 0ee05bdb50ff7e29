#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/sinh.h>

using namespace infini;

namespace {

constexpr Signature kSinh = elementwise::signature("sinh", "y", "x");
using Sinh = elementwise::Operator<kSinh>;

} // namespace

infiniStatus_t infiniopCreateSinhDescriptor(infiniopHandle_t handle, infiniopSinhDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Sinh>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetSinhWorkspaceSize(infiniopSinhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSinh(infiniopSinhDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Sinh>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySinhDescriptor(infiniopSinhDescriptor_t desc) { return destroy(desc); }

OPERATOR(Sinh, Sinh::kSignature);
