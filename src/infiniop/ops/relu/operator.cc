#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/relu.h>

using namespace infini;

namespace {

constexpr Signature kRelu = elementwise::signature("relu", "y", "x");
using Relu = elementwise::Operator<kRelu>;

} // namespace

infiniStatus_t infiniopCreateReluDescriptor(infiniopHandle_t handle, infiniopReluDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Relu>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetReluWorkspaceSize(infiniopReluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRelu(infiniopReluDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Relu>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyReluDescriptor(infiniopReluDescriptor_t desc) { return destroy(desc); }

OPERATOR(Relu, Relu::kSignature);
