#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/bitwise_right_shift.h>

using namespace infini;

namespace {

constexpr Signature kBitwiseRightShift = elementwise::signature("bitwise_right_shift", "y", "x1", "x2");
using BitwiseRightShift = elementwise::Operator<kBitwiseRightShift>;

} // namespace

infiniStatus_t infiniopCreateBitwiseRightShiftDescriptor(infiniopHandle_t handle,
                                                         infiniopBitwiseRightShiftDescriptor_t *desc_ptr,
                                                         infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x1,
                                                         infiniopTensorDescriptor_t x2) {
    return create<BitwiseRightShift>(handle, desc_ptr, y, x1, x2, kIntegers);
}

infiniStatus_t infiniopGetBitwiseRightShiftWorkspaceSize(infiniopBitwiseRightShiftDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBitwiseRightShift(infiniopBitwiseRightShiftDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *y, const void *x1, const void *x2, void *stream) {
    return execute<BitwiseRightShift>(desc, {workspace, workspace_size}, stream, y, x1, x2);
}

infiniStatus_t infiniopDestroyBitwiseRightShiftDescriptor(infiniopBitwiseRightShiftDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(BitwiseRightShift, BitwiseRightShift::kSignature);
