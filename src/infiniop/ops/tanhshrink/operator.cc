#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/tanhshrink.h>

using namespace infini;

namespace {

constexpr Signature kTanhshrink = elementwise::signature("tanhshrink", "output", "input");
using Tanhshrink = elementwise::Operator<kTanhshrink>;

} // namespace

infiniStatus_t infiniopCreateTanhshrinkDescriptor(infiniopHandle_t handle, infiniopTanhshrinkDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Tanhshrink>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetTanhshrinkWorkspaceSize(infiniopTanhshrinkDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTanhshrink(infiniopTanhshrinkDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *output, const void *input, void *stream) {
    return execute<Tanhshrink>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyTanhshrinkDescriptor(infiniopTanhshrinkDescriptor_t desc) { return destroy(desc); }

OPERATOR(Tanhshrink, Tanhshrink::kSignature);
