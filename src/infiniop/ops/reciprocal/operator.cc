#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/reciprocal.h>

using namespace infini;

namespace {

constexpr Signature kReciprocal = elementwise::signature("reciprocal", "y", "x");
using Reciprocal = elementwise::Operator<kReciprocal>;

} // namespace

infiniStatus_t infiniopCreateReciprocalDescriptor(infiniopHandle_t handle, infiniopReciprocalDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Reciprocal>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetReciprocalWorkspaceSize(infiniopReciprocalDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopReciprocal(infiniopReciprocalDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                  const void *x, void *stream) {
    return execute<Reciprocal>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyReciprocalDescriptor(infiniopReciprocalDescriptor_t desc) { return destroy(desc); }

OPERATOR(Reciprocal, Reciprocal::kSignature);
