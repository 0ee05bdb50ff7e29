#include "infiniop/core/operator.h"
#include "infiniop/gemm/quantize/quantize.h"

#include <infiniop/ops/dequant/per_tensor_dequant_int8.h>

using namespace infini;

namespace {

struct PerTensorDequantI8 {
    static constexpr Signature kSignature{"per_tensor_dequant_int8", output("x"), input("x_packed"), input("x_scale"),
                                          ignored("x_zero")};
    using Args = quantize::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &x_packed, const Tensor &x_scale,
                           const Tensor * /*x_zero*/) {
        return quantize::planTensor(device, quantize::Job::kDecodeTensor, x_packed, x_scale, x);
    }

    static Args bind(void *x, const void *x_packed, const void *x_scale, const void *x_zero) {
        REQUIRE(x_zero == nullptr, kBadParam, "x_zero is not NULL, but there is no asymmetric mode");
        return {const_cast<void *>(x_packed), x, static_cast<float *>(const_cast<void *>(x_scale))};
    }
};

} // namespace

infiniStatus_t
infiniopCreatePerTensorDequantI8Descriptor(infiniopHandle_t handle, infiniopPerTensorDequantI8Descriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t x_packed,
                                           infiniopTensorDescriptor_t x_scale, infiniopTensorDescriptor_t x_zero) {
    return create<PerTensorDequantI8>(handle, desc_ptr, x, x_packed, x_scale, x_zero);
}

infiniStatus_t infiniopGetPerTensorDequantI8WorkspaceSize(infiniopPerTensorDequantI8Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPerTensorDequantI8(infiniopPerTensorDequantI8Descriptor_t desc, void *workspace,
                                          size_t workspace_size, void *x, const void *x_packed, const void *x_scale,
                                          const void *x_zero, void *stream) {
    return execute<PerTensorDequantI8>(desc, {workspace, workspace_size}, stream, x, x_packed, x_scale, x_zero);
}

infiniStatus_t infiniopDestroyPerTensorDequantI8Descriptor(infiniopPerTensorDequantI8Descriptor_t desc) {
    return destroy(desc);
}

OPERATOR(PerTensorDequantI8, PerTensorDequantI8::kSignature);
