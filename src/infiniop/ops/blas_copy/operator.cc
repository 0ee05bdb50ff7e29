#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"
#include "infiniop/elementwise/copy/copy.h"

#include <infiniop/ops/blas_copy.h>

using namespace infini;

namespace {

struct BlasCopy {
    static constexpr Signature kSignature{"blas_copy", input("x"), output("y").orInPlace()};
    using Args = copy::Copy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y) {
        blas1::requireOperands({NAMED(x), NAMED(y)}, {});
        return copy::planCopy(device, y, x);
    }

    static Args bind(const void *x, void *y) { return {y, x}; }
};

} // namespace

infiniStatus_t infiniopCreateBlasCopyDescriptor(infiniopHandle_t handle, infiniopBlasCopyDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y) {
    return create<BlasCopy>(handle, desc_ptr, x, y);
}

infiniStatus_t infiniopGetBlasCopyWorkspaceSize(infiniopBlasCopyDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBlasCopy(infiniopBlasCopyDescriptor_t desc, void *workspace, size_t workspace_size,
                                const void *x, void *y, void *stream) {
    return execute<BlasCopy>(desc, {workspace, workspace_size}, stream, x, y);
}

infiniStatus_t infiniopDestroyBlasCopyDescriptor(infiniopBlasCopyDescriptor_t desc) { return destroy(desc); }

OPERATOR(BlasCopy, BlasCopy::kSignature);
