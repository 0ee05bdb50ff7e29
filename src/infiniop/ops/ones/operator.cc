#include "infiniop/copy/constant.h"

#include <infiniop/ops/ones.h>

using namespace infini;

namespace {

uint64_t bitsOfOne(Dtype dtype) {
    switch (dtype) {
    case INFINI_DTYPE_F8: return 0x38;
    case kF16: return 0x3C00;
    case kBF16: return 0x3F80;
    case kF32: return 0x3F80'0000;
    case kF64: return 0x3FF0'0000'0000'0000;
    default: return 1;
    }
}

constexpr Signature kSignature{"ones", output("y"), ignored("x")};
using Op = copy::ConstantOperator<kSignature, bitsOfOne>;

} // namespace

infiniStatus_t infiniopCreateOnesDescriptor(infiniopHandle_t handle, infiniopOnesDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Op>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetOnesWorkspaceSize(infiniopOnesDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopOnes(infiniopOnesDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Op>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyOnesDescriptor(infiniopOnesDescriptor_t desc) { return destroy(desc); }
