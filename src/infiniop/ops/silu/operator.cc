#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/silu.h>

using namespace infini;

namespace {

constexpr Signature kSilu = elementwise::signature("silu", "output", "input");
using Silu = elementwise::Operator<kSilu>;

} // namespace

infiniStatus_t infiniopCreateSiluDescriptor(infiniopHandle_t handle, infiniopSiluDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Silu>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetSiluWorkspaceSize(infiniopSiluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSilu(infiniopSiluDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, void *stream) {
    return execute<Silu>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroySiluDescriptor(infiniopSiluDescriptor_t desc) { return destroy(desc); }

OPERATOR(Silu, Silu::kSignature);
