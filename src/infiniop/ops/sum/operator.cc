#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/axes.h"

#include <infiniop/ops/sum.h>

using namespace infini;

namespace {

struct SumOverAxes {
    static constexpr Signature kSignature{"sum", output("output"), input("input")};
    using Args = reduction::AxisArgs;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, reduction::AxisList axes,
                           bool keepdim) {
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(output)});
        return reduction::planOverAxes(device, {reduction::Unchanged{}, reduction::Total{}}, {NAMED(output)},
                                       NAMED(input), axes, keepdim);
    }

    static Args bind(void *output, const void *input, reduction::AxisList axes) { return {{output, {input}}, axes}; }
};

} // namespace

infiniStatus_t infiniopCreateSumDescriptor(infiniopHandle_t handle, infiniopSumDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t output_desc,
                                           infiniopTensorDescriptor_t input_desc, size_t *dim, size_t dim_size,
                                           bool keepdim) {
    return create<SumOverAxes>(handle, desc_ptr, output_desc, input_desc, reduction::AxisList{dim, dim_size}, keepdim);
}

infiniStatus_t infiniopGetSumWorkspaceSize(infiniopSumDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSum(infiniopSumDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                           const void *input, size_t *dim, size_t dim_size, bool /*keepdim*/, void *stream) {
    return execute<SumOverAxes>(desc, {workspace, workspace_size}, stream, output, input,
                                reduction::AxisList{dim, dim_size});
}

infiniStatus_t infiniopDestroySumDescriptor(infiniopSumDescriptor_t desc) { return destroy(desc); }

OPERATOR(Sum, SumOverAxes::kSignature, .create = "dim dim_size keepdim", .run = "dim dim_size keepdim");
