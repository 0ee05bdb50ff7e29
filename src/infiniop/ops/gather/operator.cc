#include "infiniop/core/operator.h"
#include "infiniop/index/rows/rows.h"

#include <infiniop/ops/gather.h>

using namespace infini;

namespace {

struct GatherAlongAxis {
    static constexpr Signature kSignature{"gather", output("y"), input("x"), input("indices")};
    using Args = rows::IndexedCopy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &indices, int axis) {
        requireDtype(NAMED(x), kWordSizedTypes);
        requireSameDtype(NAMED(x), {NAMED(y)});
        requireDtype(NAMED(indices), kIndexTypes);
        requireRank(NAMED(x), 1);
        requireRank(NAMED(y), x.rank(), x.rank());
        axis = resolveAxis("axis", axis, NAMED(x));
        for (int d = 0; d < x.rank(); ++d) {
            REQUIRE(d == axis || y.shape[d] <= x.shape[d], kBadShape, "y is {}, which exceeds x of shape {} on axis {}",
                    y.shape, x.shape, d);
        }
        const Tensor expanded = broadcast(NAMED(indices), NAMED(y));
        if (y.empty()) return {};
        REQUIRE(!x.empty(), kBadShape, "x is {}, which has no element to gather", x.shape);
        return rows::planGatherAlong(device, y, x, expanded, axis);
    }
};

} // namespace

infiniStatus_t infiniopCreateGatherDescriptor(infiniopHandle_t handle, infiniopGatherDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                              infiniopTensorDescriptor_t indices, int axis) {
    return create<GatherAlongAxis>(handle, desc_ptr, y, x, indices, axis);
}

infiniStatus_t infiniopGetGatherWorkspaceSize(infiniopGatherDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGather(infiniopGatherDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              const void *x, const void *indices, void *stream) {
    return execute<GatherAlongAxis>(desc, {workspace, workspace_size}, stream, y, x, indices);
}

infiniStatus_t infiniopDestroyGatherDescriptor(infiniopGatherDescriptor_t desc) { return destroy(desc); }

OPERATOR(Gather, GatherAlongAxis::kSignature, .create = "axis");
