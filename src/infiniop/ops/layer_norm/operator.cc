#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/layer_norm.h>

using namespace infini;

namespace {

struct LayerNorm {
    static constexpr Signature kSignature{"layer_norm",
                                          output("output").orInPlace("input"),
                                          output("input_standardization").orInPlace("input").orAbsent(),
                                          output("input_std_deviation").orAbsent(),
                                          input("input"),
                                          input("weight").orAbsent(),
                                          input("bias").orAbsent()};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor *input_standardization,
                           const Tensor *input_std_deviation, const Tensor &input, const Tensor *weight,
                           const Tensor *bias, int axis, float eps) {
        requireDtype(NAMED(input), kFloats);
        requireRank(NAMED(input), 1);
        requireAlike(NAMED(input), {NAMED(output), NAMED(input_standardization)});
        requireSameDtype(NAMED(input), {NAMED(input_std_deviation), NAMED(weight), NAMED(bias)});
        const int first = resolveAxis("axis", axis, NAMED(input));
        const DimsView shape = input.shape;
        requireShape(NAMED(input_std_deviation), shape.first(first), NAMED(input));
        requireShape(NAMED(weight), shape.subspan(first), NAMED(input));
        requireShape(NAMED(bias), shape.subspan(first), NAMED(input));
        norm::requireEpsilon("eps", eps);

        norm::Normalization norm(norm::Kind::kLayerNorm, output, input, eps);
        norm.firstAxis = first;
        return norm::plan(device, norm.with(norm::kSide, input_standardization)
                                      .with(norm::kDeviation, input_std_deviation)
                                      .with(norm::kWeight, weight)
                                      .with(norm::kBias, bias));
    }

    static Args bind(void *output, void *standardization, void *deviation, const void *input, const void *weight,
                     const void *bias) {
        return Args(output, input)
            .with(norm::kSide, standardization)
            .with(norm::kDeviation, deviation)
            .with(norm::kWeight, weight)
            .with(norm::kBias, bias);
    }
};

} // namespace

infiniStatus_t infiniopCreateLayerNormDescriptor(infiniopHandle_t handle, infiniopLayerNormDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output,
                                                 infiniopTensorDescriptor_t input_standardization,
                                                 infiniopTensorDescriptor_t input_std_deviation,
                                                 infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t weight,
                                                 infiniopTensorDescriptor_t bias, float eps) {
    return create<LayerNorm>(handle, desc_ptr, output, input_standardization, input_std_deviation, input, weight, bias,
                             -1, eps);
}

infiniStatus_t infiniopCreateLayerNormFromAxisDescriptor(
    infiniopHandle_t handle, infiniopLayerNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input_standardization, infiniopTensorDescriptor_t input_std_deviation,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, int axis,
    float eps) {
    return create<LayerNorm>(handle, desc_ptr, output, input_standardization, input_std_deviation, input, weight, bias,
                             axis, eps);
}

infiniStatus_t infiniopGetLayerNormWorkspaceSize(infiniopLayerNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLayerNorm(infiniopLayerNormDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, void *input_standardization, void *input_std_deviation,
                                 const void *input, const void *weight, const void *bias, void *stream) {
    return execute<LayerNorm>(desc, {workspace, workspace_size}, stream, output, input_standardization,
                              input_std_deviation, input, weight, bias);
}

infiniStatus_t infiniopDestroyLayerNormDescriptor(infiniopLayerNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(LayerNorm, LayerNorm::kSignature, .create = "eps");
OPERATOR_FORM(LayerNormFromAxis, LayerNorm, LayerNormFromAxis, LayerNorm, LayerNorm::kSignature, .create = "axis eps");
