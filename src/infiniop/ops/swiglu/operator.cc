#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/swiglu.h>

using namespace infini;

namespace {

constexpr Signature kSwiGlu = elementwise::signature("swiglu", "c", "a", "b");
using SwiGlu = elementwise::Operator<kSwiGlu>;

} // namespace

infiniStatus_t infiniopCreateSwiGLUDescriptor(infiniopHandle_t handle, infiniopSwiGLUDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                              infiniopTensorDescriptor_t b) {
    return create<SwiGlu>(handle, desc_ptr, c, a, b, kFloats);
}

infiniStatus_t infiniopGetSwiGLUWorkspaceSize(infiniopSwiGLUDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSwiGLU(infiniopSwiGLUDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                              const void *a, const void *b, void *stream) {
    return execute<SwiGlu>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroySwiGLUDescriptor(infiniopSwiGLUDescriptor_t desc) { return destroy(desc); }

OPERATOR(SwiGLU, SwiGlu::kSignature);
