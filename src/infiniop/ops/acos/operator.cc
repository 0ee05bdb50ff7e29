#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/acos.h>

using namespace infini;

namespace {

constexpr Signature kAcos = elementwise::signature("acos", "y", "x");
using Acos = elementwise::Operator<kAcos>;

} // namespace

infiniStatus_t infiniopCreateAcosDescriptor(infiniopHandle_t handle, infiniopAcosDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Acos>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetAcosWorkspaceSize(infiniopAcosDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAcos(infiniopAcosDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Acos>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyAcosDescriptor(infiniopAcosDescriptor_t desc) { return destroy(desc); }

OPERATOR(Acos, Acos::kSignature);
