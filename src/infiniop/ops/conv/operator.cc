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
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireSameDtype(NAMED(x), {NAMED(y), NAMED(w), NAMED(bias)});
        const int rank = 2 + static_cast<int>(n);
        requireRank(NAMED(x), rank, rank);
        requireRank(NAMED(w), rank, rank);
        REQUIRE(w.shape[1] == x.shape[1], kBadShape, "w is {}, but x of shape {} has {} channels", w.shape, x.shape,
                x.shape[1]);
        requireShape(NAMED(bias), Dims{w.shape[0]}, NAMED(w));

        std::vector<gathering::Sliding> windows;
        for (size_t k = 0; k < n; ++k) {
            windows.push_back({w.shape[2 + k], entryOr<int64_t>(strides, k, 1), entryOr<int64_t>(pads, k, 0),
                               entryOr<int64_t>(dilations, k, 1)});
        }
        Dims shape = gathering::placesOf(NAMED(x), windows, kBadShape);
        shape.insert(shape.begin(), {x.shape[0], w.shape[0]});
        requireShape(NAMED(y), shape, NAMED(x));
        if (y.empty()) return {};
        return planOn(device,
                      conv::Convolution{y, x, w, bias != nullptr ? std::optional(*bias) : std::nullopt, windows});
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
