#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/hypot.h>

using namespace infini;

namespace {

constexpr Signature kHypot = elementwise::signature("hypot", "output", "input_a", "input_b");
using Hypot = elementwise::Operator<kHypot>;

} // namespace

infiniStatus_t infiniopCreateHypotDescriptor(infiniopHandle_t handle, infiniopHypotDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input_a,
                                             infiniopTensorDescriptor_t input_b) {
    return create<Hypot>(handle, desc_ptr, output, input_a, input_b, kFloats);
}

infiniStatus_t infiniopGetHypotWorkspaceSize(infiniopHypotDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHypot(infiniopHypotDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                             const void *input_a, const void *input_b, void *stream) {
    return execute<Hypot>(desc, {workspace, workspace_size}, stream, output, input_a, input_b);
}

infiniStatus_t infiniopDestroyHypotDescriptor(infiniopHypotDescriptor_t desc) { return destroy(desc); }

OPERATOR(Hypot, Hypot::kSignature);
