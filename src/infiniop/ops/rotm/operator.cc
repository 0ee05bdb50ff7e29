#include "infiniop/core/operator.h"
#include "infiniop/elementwise/blas1/blas1.h"

#include <infiniop/ops/rotm.h>

using namespace infini;

namespace {

struct Rotm {
    static constexpr Signature kSignature{"rotm", output("x").fromLowest(), output("y").fromLowest(), input("param")};
    using Args = blas1::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &y, const Tensor &param) {
        blas1::requireOperands({NAMED(x), NAMED(y)}, {});
        blas1::requireParam(param, NAMED(x));
        const Plan<Args> rotate = blas1::planUpdate(device, "RotateModified", x, y);
        return blas1::fromLowestAddresses(blas1::withParam(rotate, param, 0), x, y);
    }

    static Args bind(void *x, void *y, const void *param) { return {x, y, {const_cast<void *>(param)}}; }
};

} // namespace

infiniStatus_t infiniopCreateRotmDescriptor(infiniopHandle_t handle, infiniopRotmDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t y,
                                            infiniopTensorDescriptor_t param) {
    return create<Rotm>(handle, desc_ptr, x, y, param);
}

infiniStatus_t infiniopGetRotmWorkspaceSize(infiniopRotmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRotm(infiniopRotmDescriptor_t desc, void *workspace, size_t workspace_size, void *x, void *y,
                            const void *param, void *stream) {
    return execute<Rotm>(desc, {workspace, workspace_size}, stream, x, y, param);
}

infiniStatus_t infiniopDestroyRotmDescriptor(infiniopRotmDescriptor_t desc) { return destroy(desc); }

OPERATOR(Rotm, Rotm::kSignature);
