#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/fmin.h>

using namespace infini;

namespace {

constexpr Signature kFmin = elementwise::signature("fmin", "c", "a", "b");
using Fmin = elementwise::Operator<kFmin>;

} // namespace

infiniStatus_t infiniopCreateFminDescriptor(infiniopHandle_t handle, infiniopFminDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                            infiniopTensorDescriptor_t b) {
    return create<Fmin>(handle, desc_ptr, c, a, b, kFloats | kIndexTypes);
}

infiniStatus_t infiniopGetFminWorkspaceSize(infiniopFminDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFmin(infiniopFminDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                            const void *a, const void *b, void *stream) {
    return execute<Fmin>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyFminDescriptor(infiniopFminDescriptor_t desc) { return destroy(desc); }

OPERATOR(Fmin, Fmin::kSignature);
