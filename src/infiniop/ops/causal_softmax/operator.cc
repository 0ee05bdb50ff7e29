#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/causal_softmax.h>

using namespace infini;

namespace {

struct CausalSoftmax {
    static constexpr Signature kSignature{"causal_softmax", output("y").orInPlace(), input("x")};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        requireDtype(NAMED(x), kFloats);
        requireRank(NAMED(x), 2);
        requireAlike(NAMED(x), {NAMED(y)});
        REQUIRE(x.shape.back() >= x.shape.end()[-2], kBadShape, "x is {}; need at least as many columns as rows",
                x.shape);
        norm::Normalization softmax(norm::Kind::kSoftmax, y, x);
        softmax.causal = true;
        return norm::plan(device, softmax);
    }
};

} // namespace

infiniStatus_t infiniopCreateCausalSoftmaxDescriptor(infiniopHandle_t handle,
                                                     infiniopCausalSoftmaxDescriptor_t *desc_ptr,
                                                     infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<CausalSoftmax>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetCausalSoftmaxWorkspaceSize(infiniopCausalSoftmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCausalSoftmax(infiniopCausalSoftmaxDescriptor_t desc, void *workspace, size_t workspace_size,
                                     void *y, const void *x, void *stream) {
    return execute<CausalSoftmax>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyCausalSoftmaxDescriptor(infiniopCausalSoftmaxDescriptor_t desc) { return destroy(desc); }

OPERATOR(CausalSoftmax, CausalSoftmax::kSignature);
