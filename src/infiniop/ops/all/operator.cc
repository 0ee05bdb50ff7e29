#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/axes.h"

#include <infiniop/ops/all.h>

using namespace infini;

namespace {

struct AllOverAxes {
    static constexpr Signature kSignature{"all", output("output"), input("input")};
    using Args = reduction::AxisArgs;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, reduction::AxisList axes,
                           bool keepdim) {
        requireDtype(NAMED(input), {INFINI_DTYPE_BOOL, INFINI_DTYPE_U8});
        requireDtype(NAMED(output), {INFINI_DTYPE_BOOL});
        return reduction::planOverAxes(device, {reduction::Unchanged{}, reduction::Conjunction{}}, {NAMED(output)},
                                       NAMED(input), axes, keepdim);
    }

    static Args bind(void *output, const void *input, reduction::AxisList axes) { return {{output, {input}}, axes}; }
};

} // namespace

infiniStatus_t infiniopCreateAllDescriptor(infiniopHandle_t handle, infiniopAllDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t output_desc,
                                           infiniopTensorDescriptor_t input_desc, size_t *dim, size_t dim_size,
                                           bool keepdim) {
    return create<AllOverAxes>(handle, desc_ptr, output_desc, input_desc, reduction::AxisList{dim, dim_size}, keepdim);
}

infiniStatus_t infiniopGetAllWorkspaceSize(infiniopAllDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAll(infiniopAllDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                           const void *input, size_t *dim, size_t dim_size, bool /*keepdim*/, void *stream) {
    return execute<AllOverAxes>(desc, {workspace, workspace_size}, stream, output, input,
                                reduction::AxisList{dim, dim_size});
}

infiniStatus_t infiniopDestroyAllDescriptor(infiniopAllDescriptor_t desc) { return destroy(desc); }

OPERATOR(All, AllOverAxes::kSignature, .create = "dim dim_size keepdim", .run = "dim dim_size keepdim");
