#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/avg_pool1d.h>

using namespace infini;

namespace {

struct AvgPool1d {
    static constexpr Signature kSignature{"avg_pool1d", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, size_t kernel_size,
                           size_t stride, size_t padding) {
        requireRank(NAMED(input), 3, 3);
        const gathering::Sliding window{static_cast<int64_t>(kernel_size),
                                        static_cast<int64_t>(stride != 0 ? stride : kernel_size),
                                        static_cast<int64_t>(padding)};
        return gathering::planMeans(device, NAMED(output), NAMED(input), std::array{window});
    }
};

} // namespace

infiniStatus_t infiniopCreateAvgPool1dDescriptor(infiniopHandle_t handle, infiniopAvgPool1dDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                 size_t kernel_size, size_t stride, size_t padding) {
    return create<AvgPool1d>(handle, desc_ptr, output, input, kernel_size, stride, padding);
}

infiniStatus_t infiniopGetAvgPool1dWorkspaceSize(infiniopAvgPool1dDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAvgPool1d(infiniopAvgPool1dDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, const void *input, void *stream) {
    return execute<AvgPool1d>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyAvgPool1dDescriptor(infiniopAvgPool1dDescriptor_t desc) { return destroy(desc); }

OPERATOR(AvgPool1d, AvgPool1d::kSignature, .create = "kernel_size stride padding");
