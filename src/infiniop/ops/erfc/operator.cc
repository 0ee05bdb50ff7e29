#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/erfc.h>

using namespace infini;

namespace {

constexpr Signature kErfc = elementwise::signature("erfc", "y", "x");
using Erfc = elementwise::Operator<kErfc>;

} // namespace

infiniStatus_t infiniopCreateErfcDescriptor(infiniopHandle_t handle, infiniopErfcDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Erfc>(handle, desc_ptr, y, x, kFloats);
}

infiniStatus_t infiniopGetErfcWorkspaceSize(infiniopErfcDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopErfc(infiniopErfcDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Erfc>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyErfcDescriptor(infiniopErfcDescriptor_t desc) { return destroy(desc); }

OPERATOR(Erfc, Erfc::kSignature);
