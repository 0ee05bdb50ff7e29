#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/upsample_bilinear.h>

using namespace infini;

namespace {

struct UpsampleBilinear {
    static constexpr Signature kSignature{"upsample_bilinear", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, int align_corners) {
        requireRank(NAMED(input), 2);
        return gathering::planResize(device, NAMED(output), NAMED(input), 2,
                                     align_corners != 0 ? gathering::Sampling::kLinearBetweenCorners
                                                        : gathering::Sampling::kLinear);
    }
};

} // namespace

infiniStatus_t infiniopCreateUpsampleBilinearDescriptor(infiniopHandle_t handle,
                                                        infiniopUpsampleBilinearDescriptor_t *desc_ptr,
                                                        infiniopTensorDescriptor_t output,
                                                        infiniopTensorDescriptor_t input, int align_corners) {
    return create<UpsampleBilinear>(handle, desc_ptr, output, input, align_corners);
}

infiniStatus_t infiniopGetUpsampleBilinearWorkspaceSize(infiniopUpsampleBilinearDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopUpsampleBilinear(infiniopUpsampleBilinearDescriptor_t desc, void *workspace,
                                        size_t workspace_size, void *output, const void *input, void *stream) {
    return execute<UpsampleBilinear>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyUpsampleBilinearDescriptor(infiniopUpsampleBilinearDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(UpsampleBilinear, UpsampleBilinear::kSignature, .create = "align_corners");
