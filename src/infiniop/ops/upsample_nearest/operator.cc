#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/upsample_nearest.h>

using namespace infini;

namespace {

struct UpsampleNearest {
    static constexpr Signature kSignature{"upsample_nearest", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireRank(NAMED(input), 2, 4);
        return gathering::planResize(device, NAMED(output), NAMED(input), input.rank() == 3 ? 1 : 2,
                                     gathering::Sampling::kNearest);
    }
};

} // namespace

infiniStatus_t infiniopCreateUpsampleNearestDescriptor(infiniopHandle_t handle,
                                                       infiniopUpsampleNearestDescriptor_t *desc_ptr,
                                                       infiniopTensorDescriptor_t output,
                                                       infiniopTensorDescriptor_t input) {
    return create<UpsampleNearest>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetUpsampleNearestWorkspaceSize(infiniopUpsampleNearestDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopUpsampleNearest(infiniopUpsampleNearestDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *output, const void *input, void *stream) {
    return execute<UpsampleNearest>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyUpsampleNearestDescriptor(infiniopUpsampleNearestDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(UpsampleNearest, UpsampleNearest::kSignature);
