#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/dot.h>

using namespace infini;

namespace {

struct Dot {
    static constexpr Signature kSignature{"dot", output("y"), input("a"), input("b")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &a, const Tensor &b) {
        REQUIRE(a.rank() == 1 && b.shape == a.shape && y.elements() == 1, kBadParam,
                "a is {}, b is {} and y is {}; need two vectors of one length, and one element", a.shape, b.shape,
                y.shape);
        REQUIRE(a.shape[0] <= 1 || (a.strides[0] > 0 && b.strides[0] > 0), kBadStrides,
                "the strides of a and b are {} and {}; need positive ones", a.strides[0], b.strides[0]);
        return reduction::planScalar(device, {reduction::Product{}, reduction::Total{}}, NAMED(y),
                                     {NAMED(a), NAMED(b)});
    }
};

} // namespace

infiniStatus_t infiniopCreateDotDescriptor(infiniopHandle_t handle, infiniopDotDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Dot>(handle, desc_ptr, y, a, b);
}

infiniStatus_t infiniopGetDotWorkspaceSize(infiniopDotDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDot(infiniopDotDescriptor_t desc, void *workspace, size_t workspace_size, void *y, const void *a,
                           const void *b, void *stream) {
    return execute<Dot>(desc, {workspace, workspace_size}, stream, y, a, b);
}

infiniStatus_t infiniopDestroyDotDescriptor(infiniopDotDescriptor_t desc) { return destroy(desc); }

OPERATOR(Dot, Dot::kSignature);
