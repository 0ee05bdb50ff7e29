#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/softmax.h>

using namespace infini;

namespace {

struct Softmax {
    static constexpr Signature kSignature{"softmax", output("y").orInPlace(), input("x")};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int axis) {
        return norm::planAlongAxis(device, norm::Kind::kSoftmax, NAMED(y), NAMED(x), "axis", axis);
    }
};

} // namespace

infiniStatus_t infiniopCreateSoftmaxDescriptor(infiniopHandle_t handle, infiniopSoftmaxDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, int axis) {
    return create<Softmax>(handle, desc_ptr, y, x, axis);
}

infiniStatus_t infiniopGetSoftmaxWorkspaceSize(infiniopSoftmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSoftmax(infiniopSoftmaxDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                               const void *x, void *stream) {
    return execute<Softmax>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroySoftmaxDescriptor(infiniopSoftmaxDescriptor_t desc) { return destroy(desc); }

OPERATOR(Softmax, Softmax::kSignature, .create = "axis");
