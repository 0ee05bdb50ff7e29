#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/axes.h"

#include <infiniop/ops/var.h>

using namespace infini;

namespace {

struct Variance {
    static constexpr Signature kSignature{"var", output("var_output"), input("input")};
    using Args = reduction::AxisArgs;

    static Plan<Args> plan(const Device &device, const Tensor &var_output, const Tensor &input,
                           reduction::AxisList axes, bool unbiased, bool keepdim) {
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(var_output)});
        return reduction::planOverAxes(device, {reduction::Unchanged{}, reduction::Moments{.unbiased = unbiased}},
                                       {NAMED(var_output)}, NAMED(input), axes, keepdim);
    }

    static Args bind(void *variance, const void *input, reduction::AxisList axes, bool unbiased) {
        return {{variance, {input}}, axes, unbiased};
    }
};

} // namespace

infiniStatus_t infiniopCreateVarDescriptor(infiniopHandle_t handle, infiniopVarDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t var_output_desc,
                                           infiniopTensorDescriptor_t input_desc, size_t *dim, size_t dim_size,
                                           bool unbiased, bool keepdim) {
    return create<Variance>(handle, desc_ptr, var_output_desc, input_desc, reduction::AxisList{dim, dim_size}, unbiased,
                            keepdim);
}

infiniStatus_t infiniopGetVarWorkspaceSize(infiniopVarDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopVar(infiniopVarDescriptor_t desc, void *workspace, size_t workspace_size, void *var_output,
                           const void *input, size_t *dim, size_t dim_size, bool unbiased, bool /*keepdim*/,
                           void *stream) {
    return execute<Variance>(desc, {workspace, workspace_size}, stream, var_output, input,
                             reduction::AxisList{dim, dim_size}, unbiased);
}

infiniStatus_t infiniopDestroyVarDescriptor(infiniopVarDescriptor_t desc) { return destroy(desc); }

OPERATOR(Var, Variance::kSignature, .create = "dim dim_size unbiased keepdim", .run = "dim dim_size unbiased keepdim");
