#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/fmod.h>

using namespace infini;

namespace {

constexpr Signature kFmod = elementwise::signature("fmod", "c", "a", "b");
using Fmod = elementwise::Operator<kFmod>;

} // namespace

infiniStatus_t infiniopCreateFmodDescriptor(infiniopHandle_t handle, infiniopFmodDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                            infiniopTensorDescriptor_t b) {
    return create<Fmod>(handle, desc_ptr, c, a, b, kFloats);
}

infiniStatus_t infiniopGetFmodWorkspaceSize(infiniopFmodDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFmod(infiniopFmodDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                            const void *a, const void *b, void *stream) {
    return execute<Fmod>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyFmodDescriptor(infiniopFmodDescriptor_t desc) { return destroy(desc); }

OPERATOR(Fmod, Fmod::kSignature);
