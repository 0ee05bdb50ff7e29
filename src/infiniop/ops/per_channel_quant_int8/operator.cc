#include "infiniop/core/operator.h"
#include "infiniop/gemm/quantize/quantize.h"

#include <infiniop/ops/quant/per_channel_quant_int8.h>

using namespace infini;

namespace {

struct PerChannelQuantI8 {
    static constexpr Signature kSignature{"per_channel_quant_int8", output("x_packed"), output("x_scale"),
                                          output("x_zero").orNull(), input("x")};
    using Args = quantize::Args;

    static Plan<Args> plan(const Device &device, const Tensor &x_packed, const Tensor &x_scale, const Tensor *x_zero,
                           const Tensor &x) {
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireRank(NAMED(x), 2, 2);
        requireDtype(NAMED(x_packed), {INFINI_DTYPE_I8});
        requireShape(NAMED(x_packed), x.shape, NAMED(x));
        requireDenseRows({NAMED(x_packed), NAMED(x)});
        for (const Named column : {NAMED(x_scale), NAMED(x_zero)})
            requireTensor(column, kF32, {x.shape[0], 1}, NAMED(x));
        if (x.shape[0] == 0) return {};
        REQUIRE(!x.empty(), kBadShape, "x is {}; an empty row has no scale", x.shape);
        return planOn(device, quantize::Problem{quantize::Job::kEncodeRows, x.dtype,
                                                Loop(Dims{x.shape[0]}, {x_packed.strides, x.strides, x_scale.strides}),
                                                x.shape[1]});
    }

    static Args bind(void *x_packed, void *x_scale, void *x_zero, const void *x) {
        requireAligned("x_zero", x_zero, sizeof(float));
        return {x_packed, const_cast<void *>(x), static_cast<float *>(x_scale), static_cast<float *>(x_zero)};
    }
};

} // namespace

infiniStatus_t
infiniopCreatePerChannelQuantI8Descriptor(infiniopHandle_t handle, infiniopPerChannelQuantI8Descriptor_t *desc_ptr,
                                          infiniopTensorDescriptor_t x_packed, infiniopTensorDescriptor_t x_scale,
                                          infiniopTensorDescriptor_t x_zero, infiniopTensorDescriptor_t x) {
    return create<PerChannelQuantI8>(handle, desc_ptr, x_packed, x_scale, x_zero, x);
}

infiniStatus_t infiniopGetPerChannelQuantI8WorkspaceSize(infiniopPerChannelQuantI8Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPerChannelQuantI8(infiniopPerChannelQuantI8Descriptor_t desc, void *workspace,
                                         size_t workspace_size, void *x_packed, void *x_scale, void *x_zero,
                                         const void *x, void *stream) {
    return execute<PerChannelQuantI8>(desc, {workspace, workspace_size}, stream, x_packed, x_scale, x_zero, x);
}

infiniStatus_t infiniopDestroyPerChannelQuantI8Descriptor(infiniopPerChannelQuantI8Descriptor_t desc) {
    return destroy(desc);
}

OPERATOR(PerChannelQuantI8, PerChannelQuantI8::kSignature);
