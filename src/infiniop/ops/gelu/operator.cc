#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/gelu.h>

using namespace infini;

namespace {

constexpr Signature kGelu = elementwise::signature("gelu", "output", "input");
using Gelu = elementwise::Operator<kGelu>;

} // namespace

infiniStatus_t infiniopCreateGeluDescriptor(infiniopHandle_t handle, infiniopGeluDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Gelu>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetGeluWorkspaceSize(infiniopGeluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGelu(infiniopGeluDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, void *stream) {
    return execute<Gelu>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyGeluDescriptor(infiniopGeluDescriptor_t desc) { return destroy(desc); }

OPERATOR(Gelu, Gelu::kSignature);
