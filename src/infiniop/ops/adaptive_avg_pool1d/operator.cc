#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/adaptive_avg_pool1d.h>

using namespace infini;

namespace {

struct AdaptiveAvgPool1d {
    static constexpr Signature kSignature{"adaptive_avg_pool1d", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireRank(NAMED(input), 2);
        return gathering::planResize(device, NAMED(output), NAMED(input), 1, gathering::Sampling::kMean);
    }
};

} // namespace

infiniStatus_t infiniopCreateAdaptiveAvgPool1dDescriptor(infiniopHandle_t handle,
                                                         infiniopAdaptiveAvgPool1dDescriptor_t *desc_ptr,
                                                         infiniopTensorDescriptor_t out_desc,
                                                         infiniopTensorDescriptor_t input_desc) {
    return create<AdaptiveAvgPool1d>(handle, desc_ptr, out_desc, input_desc);
}

infiniStatus_t infiniopGetAdaptiveAvgPool1dWorkspaceSize(infiniopAdaptiveAvgPool1dDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAdaptiveAvgPool1d(infiniopAdaptiveAvgPool1dDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *output, const void *input, void *stream) {
    return execute<AdaptiveAvgPool1d>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyAdaptiveAvgPool1dDescriptor(infiniopAdaptiveAvgPool1dDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(AdaptiveAvgPool1d, AdaptiveAvgPool1d::kSignature);
