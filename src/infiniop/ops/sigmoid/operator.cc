#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/sigmoid.h>

using namespace infini;

namespace {

constexpr Signature kSigmoid = elementwise::signature("sigmoid", "y", "x");
using Sigmoid = elementwise::Operator<kSigmoid>;

} // namespace

infiniStatus_t infiniopCreateSigmoidDescriptor(infiniopHandle_t handle, infiniopSigmoidDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Sigmoid>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetSigmoidWorkspaceSize(infiniopSigmoidDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSigmoid(infiniopSigmoidDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                               const void *x, void *stream) {
    return execute<Sigmoid>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySigmoidDescriptor(infiniopSigmoidDescriptor_t desc) { return destroy(desc); }

OPERATOR(Sigmoid, Sigmoid::kSignature);
