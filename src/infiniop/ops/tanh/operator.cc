#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/tanh.h>

using namespace infini;

namespace {

constexpr Signature kTanh = elementwise::signature("tanh", "output", "input");
using Tanh = elementwise::Operator<kTanh>;

} // namespace

infiniStatus_t infiniopCreateTanhDescriptor(infiniopHandle_t handle, infiniopTanhDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Tanh>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetTanhWorkspaceSize(infiniopTanhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTanh(infiniopTanhDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, void *stream) {
    return execute<Tanh>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyTanhDescriptor(infiniopTanhDescriptor_t desc) { return destroy(desc); }

OPERATOR(Tanh, Tanh::kSignature);
