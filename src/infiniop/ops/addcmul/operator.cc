#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/addcmul.h>

using namespace infini;

namespace {

constexpr Signature kAddcmul = elementwise::signature("addcmul", "out", "input", "tensor1", "tensor2");
using Addcmul = elementwise::Operator<kAddcmul>;

} // namespace

infiniStatus_t infiniopCreateAddcmulDescriptor(infiniopHandle_t handle, infiniopAddcmulDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t input,
                                               infiniopTensorDescriptor_t tensor1, infiniopTensorDescriptor_t tensor2,
                                               float value) {
    return create<Addcmul>(handle, desc_ptr, out, input, tensor1, tensor2,
                           elementwise::Formula(elementwise::Numbers{value}, kFloats));
}

infiniStatus_t infiniopGetAddcmulWorkspaceSize(infiniopAddcmulDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAddcmul(infiniopAddcmulDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                               const void *input, const void *tensor1, const void *tensor2, void *stream) {
    return execute<Addcmul>(desc, {workspace, workspace_size}, stream, out, input, tensor1, tensor2);
}

infiniStatus_t infiniopDestroyAddcmulDescriptor(infiniopAddcmulDescriptor_t desc) { return destroy(desc); }

OPERATOR(Addcmul, Addcmul::kSignature, .create = "value");
