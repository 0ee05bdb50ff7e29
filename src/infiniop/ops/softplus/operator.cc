#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/softplus.h>

using namespace infini;

namespace {

constexpr Signature kSoftplus = elementwise::signature("softplus", "y", "x");
using Softplus = elementwise::Operator<kSoftplus>;

} // namespace

infiniStatus_t infiniopCreateSoftplusDescriptor(infiniopHandle_t handle, infiniopSoftplusDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, float beta,
                                                float threshold) {
    return create<Softplus>(handle, desc_ptr, y, x,
                            elementwise::Formula(elementwise::Numbers{beta, threshold}, kFloats));
}

infiniStatus_t infiniopGetSoftplusWorkspaceSize(infiniopSoftplusDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSoftplus(infiniopSoftplusDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                const void *x, void *stream) {
    return execute<Softplus>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySoftplusDescriptor(infiniopSoftplusDescriptor_t desc) { return destroy(desc); }

OPERATOR(Softplus, Softplus::kSignature, .create = "beta threshold");
