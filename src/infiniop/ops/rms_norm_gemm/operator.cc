#include "infiniop/core/operator.h"
#include "infiniop/core/options.h"
#include "infiniop/gemm/scaled/scaled.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/rms_norm_gemm.h>

using namespace infini;

namespace {

struct RmsNormGemm {
    static constexpr Signature kSignature{"rms_norm_gemm",         output("y"),      input("x"),
                                          input("norm_weight"),    input("weights"), input("weight_scales").orAbsent(),
                                          input("bias").orAbsent()};
    struct Args {
        void *y;
        const void *x, *normWeight, *weights, *weightScales, *bias;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &norm_weight,
                           const Tensor &weights, const Tensor *weight_scales, const Tensor *bias, float epsilon,
                           const infiniopScaledGemmOptions_t *given) {
        const infiniopScaledGemmOptions_t options = readOptions(given, "infiniopScaledGemmOptions_t");
        const scaled::Activation activation = scaled::activationOf(options);
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireDtype(NAMED(y), kFloatsUpTo32);
        const scaled::StackShape matrix = scaled::validateStack(
            {NAMED(weights), NAMED(weight_scales), NAMED(bias), scaled::layoutIfSet(options.layout), false}, NAMED(x));
        scaled::requireOperands(NAMED(y), NAMED(x), {}, matrix, activation);
        norm::requireRmsWeight(NAMED(norm_weight), NAMED(x));
        norm::requireEpsilon("epsilon", epsilon);

        PlanBuilder<Args> steps(device);
        scaled::addGemm({.y = steps.argument(steps.args.y, y),
                         .x = steps.argument(steps.args.x, x),
                         .weights = scaled::stackOfOne(steps, steps.args.weights, &weights),
                         .weightScales = scaled::stackOfOne(steps, steps.args.weightScales, weight_scales),
                         .bias = scaled::stackOfOne(steps, steps.args.bias, bias),
                         .activation = activation,
                         .normWeight = steps.argument(steps.args.normWeight, norm_weight),
                         .epsilon = epsilon},
                        matrix);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateRMSNormGemmDescriptor(infiniopHandle_t handle, infiniopRMSNormGemmDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                   infiniopTensorDescriptor_t norm_weight,
                                                   infiniopTensorDescriptor_t weights,
                                                   infiniopTensorDescriptor_t weight_scales,
                                                   infiniopTensorDescriptor_t bias, float epsilon,
                                                   const infiniopScaledGemmOptions_t *options) {
    return create<RmsNormGemm>(handle, desc_ptr, y, x, norm_weight, weights, weight_scales, bias, epsilon, options);
}

infiniStatus_t infiniopGetRMSNormGemmWorkspaceSize(infiniopRMSNormGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRMSNormGemm(infiniopRMSNormGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, const void *norm_weight, const void *weights,
                                   const void *weight_scales, const void *bias, void *stream) {
    return execute<RmsNormGemm>(desc, {workspace, workspace_size}, stream, y, x, norm_weight, weights, weight_scales,
                                bias);
}

infiniStatus_t infiniopDestroyRMSNormGemmDescriptor(infiniopRMSNormGemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(RMSNormGemm, RmsNormGemm::kSignature, .create = "epsilon options");
