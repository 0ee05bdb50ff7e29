#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/floor_divide.h>

using namespace infini;

namespace {

constexpr Signature kFloorDivide = elementwise::signature("floor_divide", "c", "a", "b");
using FloorDivide = elementwise::Operator<kFloorDivide>;

} // namespace

infiniStatus_t infiniopCreateFloorDivideDescriptor(infiniopHandle_t handle, infiniopFloorDivideDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                                   infiniopTensorDescriptor_t b) {
    return create<FloorDivide>(handle, desc_ptr, c, a, b, kFloats | kIndexTypes);
}

infiniStatus_t infiniopGetFloorDivideWorkspaceSize(infiniopFloorDivideDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFloorDivide(infiniopFloorDivideDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *c, const void *a, const void *b, void *stream) {
    return execute<FloorDivide>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyFloorDivideDescriptor(infiniopFloorDivideDescriptor_t desc) { return destroy(desc); }

OPERATOR(FloorDivide, FloorDivide::kSignature);
