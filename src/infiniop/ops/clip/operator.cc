#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/clip.h>

using namespace infini;

namespace {

constexpr Signature kClip = elementwise::signature("clip", "y", "x", "min_val", "max_val");
using Clip = elementwise::Operator<kClip>;

} // namespace

infiniStatus_t infiniopCreateClipDescriptor(infiniopHandle_t handle, infiniopClipDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                            infiniopTensorDescriptor_t min_val, infiniopTensorDescriptor_t max_val) {
    return create<Clip>(handle, desc_ptr, y, x, min_val, max_val, kFloats);
}

infiniStatus_t infiniopGetClipWorkspaceSize(infiniopClipDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopClip(infiniopClipDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, const void *min_val, const void *max_val, void *stream) {
    return execute<Clip>(desc, {workspace, workspace_size}, stream, y, x, min_val, max_val);
}

infiniStatus_t infiniopDestroyClipDescriptor(infiniopClipDescriptor_t desc) { return destroy(desc); }

OPERATOR(Clip, Clip::kSignature);
