#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/tan.h>

using namespace infini;

namespace {

constexpr Signature kTan = elementwise::signature("tan", "output", "input");
using Tan = elementwise::Operator<kTan>;

} // namespace

infiniStatus_t infiniopCreateTanDescriptor(infiniopHandle_t handle, infiniopTanDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Tan>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetTanWorkspaceSize(infiniopTanDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTan(infiniopTanDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                           const void *input, void *stream) {
    return execute<Tan>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyTanDescriptor(infiniopTanDescriptor_t desc) { return destroy(desc); }

OPERATOR(Tan, Tan::kSignature);
