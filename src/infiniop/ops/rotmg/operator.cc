#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/rotmg.h>

using namespace infini;

namespace {

struct Rotmg {
    static constexpr Signature kSignature{"rotmg",      output("d1"), output("d2"),
                                          output("x1"), input("y1"),  output("param")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &d1, const Tensor &d2, const Tensor &x1, const Tensor &y1,
                           const Tensor &param) {
        blas1::requireOperands({}, {NAMED(d1), NAMED(d2), NAMED(x1), NAMED(y1)});
        blas1::requireParam(param, NAMED(d1));
        return blas1::withParam(planOn(device, blas1::Construction{.modified = true, .dtype = d1.dtype}), param, 4);
    }

    static Args bind(void *d1, void *d2, void *x1, const void *y1, void *param) {
        return {.scalars = {d1, d2, x1, const_cast<void *>(y1), param}};
    }
};

} // namespace

infiniStatus_t infiniopCreateRotmgDescriptor(infiniopHandle_t handle, infiniopRotmgDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t d1, infiniopTensorDescriptor_t d2,
                                             infiniopTensorDescriptor_t x1, infiniopTensorDescriptor_t y1,
                                             infiniopTensorDescriptor_t param) {
    return create<Rotmg>(handle, desc_ptr, d1, d2, x1, y1, param);
}

infiniStatus_t infiniopGetRotmgWorkspaceSize(infiniopRotmgDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRotmg(infiniopRotmgDescriptor_t desc, void *workspace, size_t workspace_size, void *d1, void *d2,
                             void *x1, const void *y1, void *param, void *stream) {
    return execute<Rotmg>(desc, {workspace, workspace_size}, stream, d1, d2, x1, y1, param);
}

infiniStatus_t infiniopDestroyRotmgDescriptor(infiniopRotmgDescriptor_t desc) { return destroy(desc); }

OPERATOR(Rotmg, Rotmg::kSignature);
