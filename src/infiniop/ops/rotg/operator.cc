#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/rotg.h>

using namespace infini;

namespace {

struct Rotg {
    static constexpr Signature kSignature{"rotg", output("x"), output("y"), output("c"), output("s")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y, const Tensor &c, const Tensor &s) {
        blas1::requireOperands({}, {NAMED(x), NAMED(y), NAMED(c), NAMED(s)});
        return planOn(device, blas1::Construction{.modified = false, .dtype = x.dtype});
    }

    static Args bind(void *x, void *y, void *c, void *s) { return {.scalars = {x, y, c, s}}; }
};

} // namespace

infiniStatus_t infiniopCreateRotgDescriptor(infiniopHandle_t handle, infiniopRotgDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y,
                                            infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t s) {
    return create<Rotg>(handle, desc_ptr, x, y, c, s);
}

infiniStatus_t infiniopGetRotgWorkspaceSize(infiniopRotgDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRotg(infiniopRotgDescriptor_t desc, void *workspace, size_t workspace_size, void *x, void *y,
                            void *c, void *s, void *stream) {
    return execute<Rotg>(desc, {workspace, workspace_size}, stream, x, y, c, s);
}

infiniStatus_t infiniopDestroyRotgDescriptor(infiniopRotgDescriptor_t desc) { return destroy(desc); }

OPERATOR(Rotg, Rotg::kSignature);
