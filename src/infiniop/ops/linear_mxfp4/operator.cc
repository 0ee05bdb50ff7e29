#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/packed.h"

#include <infiniop/ops/linear_mxfp4.h>

using namespace infini;

namespace {

struct LinearMxfp4 {
    static constexpr Signature kSignature{"linear_mxfp4",         output("output"),      input("input"),
                                          input("packed_weight"), input("weight_scale"), input("bias").orAbsent()};
    using Args = packed::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &packed_weight,
                           const Tensor &weight_scale, const Tensor *bias, float alpha) {
        requireDtype(NAMED(input), kFloatsUpTo32);
        requireRank(NAMED(input), 1);
        requireRank(NAMED(packed_weight), 2, 2);
        const int64_t columns = packed_weight.shape[0];
        const packed::Format format = packed::mxfp4Format(NAMED(packed_weight), NAMED(weight_scale),
                                                          Dims{columns, input.shape.back()}, NAMED(input));
        requireTensor(NAMED(output), input.dtype, input.narrowed(-1, columns).shape, NAMED(input));
        requireTensor(NAMED(bias), input.dtype, {columns}, NAMED(packed_weight));
        requireDense({NAMED(input)});
        const int64_t rows = input.elements() / format.sizeK;
        return packed::plan(device, Tensor::dense(input.dtype, Dims{rows, columns}),
                            Tensor::dense(input.dtype, Dims{rows, format.sizeK}), {{.format = format, .alpha = alpha}});
    }

    static Args bind(void *output, const void *input, const void *packed_weight, const void *weight_scale,
                     const void *bias) {
        return {output, input, {packed_weight, weight_scale}, bias};
    }
};

} // namespace

infiniStatus_t infiniopCreateLinearMxfp4Descriptor(infiniopHandle_t handle, infiniopLinearMxfp4Descriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                   infiniopTensorDescriptor_t packed_weight,
                                                   infiniopTensorDescriptor_t weight_scale,
                                                   infiniopTensorDescriptor_t bias, float alpha) {
    return create<LinearMxfp4>(handle, desc_ptr, output, input, packed_weight, weight_scale, bias, alpha);
}

infiniStatus_t infiniopGetLinearMxfp4WorkspaceSize(infiniopLinearMxfp4Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLinearMxfp4(infiniopLinearMxfp4Descriptor_t desc, void *workspace, size_t workspace_size,
                                   void *output, const void *input, const void *packed_weight, const void *weight_scale,
                                   const void *bias, void *stream) {
    return execute<LinearMxfp4>(desc, {workspace, workspace_size}, stream, output, input, packed_weight, weight_scale,
                                bias);
}

infiniStatus_t infiniopDestroyLinearMxfp4Descriptor(infiniopLinearMxfp4Descriptor_t desc) { return destroy(desc); }

OPERATOR(LinearMxfp4, LinearMxfp4::kSignature, .create = "alpha");
