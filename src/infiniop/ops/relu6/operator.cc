#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/relu6.h>

using namespace infini;

namespace {

constexpr Signature kRelu6 = elementwise::signature("relu6", "y", "x");
using Relu6 = elementwise::Operator<kRelu6>;

} // namespace

infiniStatus_t infiniopCreateRelu6Descriptor(infiniopHandle_t handle, infiniopRelu6Descriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Relu6>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetRelu6WorkspaceSize(infiniopRelu6Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRelu6(infiniopRelu6Descriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Relu6>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyRelu6Descriptor(infiniopRelu6Descriptor_t desc) { return destroy(desc); }

OPERATOR(Relu6, Relu6::kSignature);
