#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/selu.h>

using namespace infini;

namespace {

constexpr Signature kSelu = elementwise::signature("selu", "y", "x");
using Selu = elementwise::Operator<kSelu>;

} // namespace

infiniStatus_t infiniopCreateSeluDescriptor(infiniopHandle_t handle, infiniopSeluDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Selu>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetSeluWorkspaceSize(infiniopSeluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSelu(infiniopSeluDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Selu>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySeluDescriptor(infiniopSeluDescriptor_t desc) { return destroy(desc); }

OPERATOR(Selu, Selu::kSignature);
