#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/scal.h>

using namespace infini;

namespace {

struct Scal {
    static constexpr Signature kSignature{"scal", input("alpha"), output("x")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &alpha, const Tensor &x) {
        blas1::requireOperands({NAMED(x)}, {NAMED(alpha)});
        return blas1::planUpdate(device, "Scale", x, x);
    }

    static Args bind(const void *alpha, void *x) { return {.y = x, .scalars = {const_cast<void *>(alpha)}}; }
};

} // namespace

infiniStatus_t infiniopCreateScalDescriptor(infiniopHandle_t handle, infiniopScalDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t alpha, infiniopTensorDescriptor_t x) {
    return create<Scal>(handle, desc_ptr, alpha, x);
}

infiniStatus_t infiniopGetScalWorkspaceSize(infiniopScalDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopScal(infiniopScalDescriptor_t desc, void *workspace, size_t workspace_size, const void *alpha,
                            void *x, void *stream) {
    return execute<Scal>(desc, {workspace, workspace_size}, stream, alpha, x);
}

infiniStatus_t infiniopDestroyScalDescriptor(infiniopScalDescriptor_t desc) { return destroy(desc); }

OPERATOR(Scal, Scal::kSignature);
