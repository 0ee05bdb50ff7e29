#include "infiniop/core/operator.h"
#include "infiniop/composite/conv/convolution.h"
#include "infiniop/core/host_array.h"

#include <infiniop/ops/conv.h>

using namespace infini;

namespace {

struct Conv {
    static constexpr Signature kSignature{"conv", output("y"), input("x"), input("w"), input("bias").orAbsent()};
    using Args = conv::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &w, const Tensor *bias,
                           const void *pads, const void *strides, const void *dilations, size_t n) {
        REQUIRE(n >= 1 && n <= 3, kBadParam, "n is {}; need 1 to 3 spatial axes", n);
        conv::Settings settings;
        for (size_t k = 0; k < n; ++k) {
            settings.windows.push_back({.step = entryOr<int64_t>(strides, k, 1),
                                        .padding = entryOr<int64_t>(pads, k, 0),
                                        .dilation = entryOr<int64_t>(dilations, k, 1)});
        }
        return conv::plan(device, y, x, w, bias, settings);
    }
};

} // namespace

infiniStatus_t infiniopCreateConvDescriptor(infiniopHandle_t handle, infiniopConvDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y_desc, infiniopTensorDescriptor_t x_desc,
                                            infiniopTensorDescriptor_t w_desc, infiniopTensorDescriptor_t b_desc,
                                            void *pads, void *strides, void *dilations, size_t n) {
    return create<Conv>(handle, desc_ptr, y_desc, x_desc, w_desc, b_desc, pads, strides, dilations, n);
}

infiniStatus_t infiniopGetConvWorkspaceSize(infiniopConvDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopConv(infiniopConvDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, const void *w, const void *bias, void *stream) {
    return execute<Conv>(desc, {workspace, workspace_size}, stream, y, x, w, bias);
}

infiniStatus_t infiniopDestroyConvDescriptor(infiniopConvDescriptor_t desc) { return destroy(desc); }

OPERATOR(Conv, Conv::kSignature, .create = "pads strides dilations n");
