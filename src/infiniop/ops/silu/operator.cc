#include "infiniop/elementwise/elementwise.h"

#include <infiniop/ops/silu.h>

using namespace infini;

namespace {

#include "infiniop/ops/silu/formula.h"

constexpr Signature kSignature = elementwise::signature("silu", "output", "input");
using Op = elementwise::Operator<kSignature>;

} // namespace

infiniStatus_t infiniopCreateSiluDescriptor(infiniopHandle_t handle, infiniopSiluDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Op>(handle, desc_ptr, output, input, elementwise::Formula(Silu{}, kFloats));
}

infiniStatus_t infiniopGetSiluWorkspaceSize(infiniopSiluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSilu(infiniopSiluDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, void *stream) {
    return execute<Op>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroySiluDescriptor(infiniopSiluDescriptor_t desc) { return destroy(desc); }
