#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/axpy.h>

using namespace infini;

namespace {

struct Axpy {
    static constexpr Signature kSignature{"axpy", input("alpha"), input("x"), output("y").orInPlace("x")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &alpha, const Tensor &x, const Tensor &y) {
        blas1::requireOperands({NAMED(x), NAMED(y)}, {NAMED(alpha)});
        return blas1::planUpdate(device, "AddScaled", x, y);
    }

    static Args bind(const void *alpha, const void *x, void *y) {
        return {const_cast<void *>(x), y, {const_cast<void *>(alpha)}};
    }
};

} // namespace

infiniStatus_t infiniopCreateAxpyDescriptor(infiniopHandle_t handle, infiniopAxpyDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t alpha, infiniopTensorDescriptor_t x,
                                            infiniopTensorDescriptor_t y) {
    return create<Axpy>(handle, desc_ptr, alpha, x, y);
}

infiniStatus_t infiniopGetAxpyWorkspaceSize(infiniopAxpyDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAxpy(infiniopAxpyDescriptor_t desc, void *workspace, size_t workspace_size, const void *alpha,
                            const void *x, void *y, void *stream) {
    return execute<Axpy>(desc, {workspace, workspace_size}, stream, alpha, x, y);
}

infiniStatus_t infiniopDestroyAxpyDescriptor(infiniopAxpyDescriptor_t desc) { return destroy(desc); }

OPERATOR(Axpy, Axpy::kSignature);
