#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/rot.h>

using namespace infini;

namespace {

struct Rot {
    static constexpr Signature kSignature{"rot", output("x").fromLowest(), output("y").fromLowest(), input("c"),
                                          input("s")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y, const Tensor &c, const Tensor &s) {
        blas1::requireOperands({NAMED(x), NAMED(y)}, {NAMED(c), NAMED(s)});
        return blas1::fromLowestAddresses(blas1::planUpdate(device, "Rotate", x, y), x, y);
    }

    static Args bind(void *x, void *y, const void *c, const void *s) {
        return {x, y, {const_cast<void *>(c), const_cast<void *>(s)}};
    }
};

} // namespace

infiniStatus_t infiniopCreateRotDescriptor(infiniopHandle_t handle, infiniopRotDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t s) {
    return create<Rot>(handle, desc_ptr, x, y, c, s);
}

infiniStatus_t infiniopGetRotWorkspaceSize(infiniopRotDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRot(infiniopRotDescriptor_t desc, void *workspace, size_t workspace_size, void *x, void *y,
                           const void *c, const void *s, void *stream) {
    return execute<Rot>(desc, {workspace, workspace_size}, stream, x, y, c, s);
}

infiniStatus_t infiniopDestroyRotDescriptor(infiniopRotDescriptor_t desc) { return destroy(desc); }

OPERATOR(Rot, Rot::kSignature);
