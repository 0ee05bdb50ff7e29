#include "infiniop/core/operator.h"
#include "infiniop/core/saturating.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/unfold.h>

using namespace infini;

namespace {

struct Unfold {
    static constexpr Signature kSignature{"unfold", output("output"), input("input")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const int *kernel_sizes,
                           const int *strides, const int *paddings, const int *dilations) {
        REQUIRE_NOT_NULL(kernel_sizes);
        REQUIRE_NOT_NULL(strides);
        REQUIRE_NOT_NULL(paddings);
        REQUIRE_NOT_NULL(dilations);
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireRank(NAMED(input), 4, 4);
        const auto window = [&](int k) {
            return gathering::Sliding{kernel_sizes[k], strides[k], paddings[k], dilations[k]};
        };
        const std::array windows{window(0), window(1)};
        const Dims places = gathering::placesOf(NAMED(input), windows, kBadParam);
        const int64_t height = kernel_sizes[0];
        const int64_t width = kernel_sizes[1];
        requireShape(NAMED(output),
                     Dims{input.shape[0], saturatingProduct({input.shape[1], height, width}),
                          saturatingProduct({places[0], places[1]})},
                     NAMED(input));
        if (output.empty()) return {};

        const Dims &s = output.strides;
        const Tensor split{output.dtype,
                           {input.shape[0], input.shape[1], height, width, places[0], places[1]},
                           {s[0], height * width * s[1], width * s[1], s[1], places[1] * s[2], s[2]}};
        return gathering::planWindows(device, split, input, windows);
    }
};

} // namespace

infiniStatus_t infiniopCreateUnfoldDescriptor(infiniopHandle_t handle, infiniopUnfoldDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                              const int *kernel_sizes, const int *strides, const int *paddings,
                                              const int *dilations) {
    return create<Unfold>(handle, desc_ptr, output, input, kernel_sizes, strides, paddings, dilations);
}

infiniStatus_t infiniopGetUnfoldWorkspaceSize(infiniopUnfoldDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopUnfold(infiniopUnfoldDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, void *stream) {
    return execute<Unfold>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyUnfoldDescriptor(infiniopUnfoldDescriptor_t desc) { return destroy(desc); }

OPERATOR(Unfold, Unfold::kSignature, .create = "kernel_sizes strides paddings dilations");
