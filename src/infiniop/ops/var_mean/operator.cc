#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/axes.h"

#include <infiniop/ops/var_mean.h>

using namespace infini;

namespace {

struct VarianceAndMean {
    static constexpr Signature kSignature{"var_mean", output("var_output"), output("mean_output"), input("input")};
    using Args = reduction::AxisArgs;

    static Plan<Args> plan(const Device &device, const Tensor &var_output, const Tensor &mean_output,
                           const Tensor &input, reduction::AxisList axes, bool unbiased, bool keepdim) {
        const std::initializer_list<Named> outputs{NAMED(var_output), NAMED(mean_output)};
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), outputs);
        return reduction::planOverAxes(device, {reduction::Unchanged{}, reduction::Moments{.unbiased = unbiased}},
                                       outputs, NAMED(input), axes, keepdim);
    }

    static Args bind(void *variance, void *mean, const void *input, reduction::AxisList axes, bool unbiased) {
        return {{.output = variance, .inputs = {input}, .secondOutput = mean}, axes, unbiased};
    }
};

} // namespace

infiniStatus_t infiniopCreateVarMeanDescriptor(infiniopHandle_t handle, infiniopVarMeanDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t var_output_desc,
                                               infiniopTensorDescriptor_t mean_output_desc,
                                               infiniopTensorDescriptor_t input_desc, size_t *dim, size_t dim_size,
                                               bool unbiased, bool keepdim) {
    return create<VarianceAndMean>(handle, desc_ptr, var_output_desc, mean_output_desc, input_desc,
                                   reduction::AxisList{dim, dim_size}, unbiased, keepdim);
}

infiniStatus_t infiniopGetVarMeanWorkspaceSize(infiniopVarMeanDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopVarMean(infiniopVarMeanDescriptor_t desc, void *workspace, size_t workspace_size,
                               void *var_output, void *mean_output, const void *input, size_t *dim, size_t dim_size,
                               bool unbiased, bool /*keepdim*/, void *stream) {
    return execute<VarianceAndMean>(desc, {workspace, workspace_size}, stream, var_output, mean_output, input,
                                    reduction::AxisList{dim, dim_size}, unbiased);
}

infiniStatus_t infiniopDestroyVarMeanDescriptor(infiniopVarMeanDescriptor_t desc) { return destroy(desc); }

OPERATOR(VarMean, VarianceAndMean::kSignature, .create = "dim dim_size unbiased keepdim",
         .run = "dim dim_size unbiased keepdim");
