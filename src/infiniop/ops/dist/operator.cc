#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"

#include <infiniop/ops/dist.h>

using namespace infini;

namespace {

struct Dist {
    static constexpr Signature kSignature{"dist", output("y"), input("x1"), input("x2")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x1, const Tensor &x2, double p) {
        return reduction::planScalar(device, reduction::distanceOf(p, 0), NAMED(y), {NAMED(x1), NAMED(x2)});
    }
};

} // namespace

infiniStatus_t infiniopCreateDistDescriptor(infiniopHandle_t handle, infiniopDistDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x1,
                                            infiniopTensorDescriptor_t x2, double p) {
    return create<Dist>(handle, desc_ptr, y, x1, x2, p);
}

infiniStatus_t infiniopGetDistWorkspaceSize(infiniopDistDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDist(infiniopDistDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x1, const void *x2, void *stream) {
    return execute<Dist>(desc, {workspace, workspace_size}, stream, y, x1, x2);
}

infiniStatus_t infiniopDestroyDistDescriptor(infiniopDistDescriptor_t desc) { return destroy(desc); }

OPERATOR(Dist, Dist::kSignature, .create = "p");
