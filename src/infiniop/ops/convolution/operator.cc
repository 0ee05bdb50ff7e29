#include "infiniop/core/operator.h"
#include "infiniop/composite/conv/convolution.h"
#include "infiniop/core/options.h"

#include <infiniop/ops/convolution.h>

using namespace infini;

namespace {

struct GeneralConvolution {
    static constexpr Signature kSignature{"convolution", output("y"), input("x"), input("w"), input("bias").orAbsent()};
    using Args = conv::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &w, const Tensor *bias,
                           const infiniopConvolutionOptions_t *given) {
        const infiniopConvolutionOptions_t options = readOptions(given, "infiniopConvolutionOptions_t");
        requireRank(NAMED(x), 3, 5);
        conv::Settings settings{.groups = orUsual(options.groups, 1),
                                .transposed = readFlag("transposed", options.transposed)};
        for (int k = 0; k < x.rank() - 2; ++k) {
            REQUIRE(settings.transposed || options.output_pads[k] == 0, kBadParam,
                    "output_pads has {}, but the convolution is not transposed", options.output_pads[k]);
            settings.windows.push_back({.step = orUsual(options.strides[k], 1),
                                        .padding = options.pads[k],
                                        .dilation = orUsual(options.dilations[k], 1)});
            settings.outputPads.push_back(options.output_pads[k]);
        }
        return conv::plan(device, y, x, w, bias, settings);
    }
};

} // namespace

infiniStatus_t infiniopCreateConvolutionDescriptor(infiniopHandle_t handle, infiniopConvolutionDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                   infiniopTensorDescriptor_t w, infiniopTensorDescriptor_t bias,
                                                   const infiniopConvolutionOptions_t *options) {
    return create<GeneralConvolution>(handle, desc_ptr, y, x, w, bias, options);
}

infiniStatus_t infiniopGetConvolutionWorkspaceSize(infiniopConvolutionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopConvolution(infiniopConvolutionDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, const void *w, const void *bias, void *stream) {
    return execute<GeneralConvolution>(desc, {workspace, workspace_size}, stream, y, x, w, bias);
}

infiniStatus_t infiniopDestroyConvolutionDescriptor(infiniopConvolutionDescriptor_t desc) { return destroy(desc); }

OPERATOR(Convolution, GeneralConvolution::kSignature, .create = "options");
