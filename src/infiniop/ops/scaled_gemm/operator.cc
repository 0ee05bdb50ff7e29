#include "infiniop/core/operator.h"
#include "infiniop/core/options.h"
#include "infiniop/gemm/scaled/scaled.h"

#include <infiniop/ops/scaled_gemm.h>

using namespace infini;

namespace {

struct ScaledGemm {
    static constexpr Signature kSignature{"scaled_gemm",
                                          output("y").orInPlace("residual"),
                                          input("x"),
                                          input("weights"),
                                          input("x_scales").orAbsent(),
                                          input("weight_scales").orAbsent(),
                                          input("bias").orAbsent(),
                                          input("residual").orAbsent(),
                                          input("y_scale").orAbsent()};
    struct Args {
        void *y;
        const void *x, *weights, *xScales, *weightScales, *bias, *residual, *yScale;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &weights,
                           const Tensor *x_scales, const Tensor *weight_scales, const Tensor *bias,
                           const Tensor *residual, const Tensor *y_scale, const infiniopScaledGemmOptions_t *given) {
        const infiniopScaledGemmOptions_t options = readOptions(given, "infiniopScaledGemmOptions_t");
        const scaled::Activation activation = scaled::activationOf(options);
        const scaled::StackShape matrix = scaled::validateStack(
            {NAMED(weights), NAMED(weight_scales), NAMED(bias), scaled::layoutIfSet(options.layout), false}, NAMED(x));
        scaled::requireOperands(NAMED(y), NAMED(x), NAMED(x_scales), matrix, activation);
        scaled::requireResult(NAMED(y), NAMED(residual), NAMED(y_scale));

        PlanBuilder<Args> steps(device);
        scaled::addGemm({.y = steps.argument(steps.args.y, y),
                         .x = steps.argument(steps.args.x, x),
                         .weights = scaled::stackOfOne(steps, steps.args.weights, &weights),
                         .xScales = scaled::optionalArgument(steps, steps.args.xScales, x_scales),
                         .weightScales = scaled::stackOfOne(steps, steps.args.weightScales, weight_scales),
                         .bias = scaled::stackOfOne(steps, steps.args.bias, bias),
                         .activation = activation,
                         .residual = scaled::optionalArgument(steps, steps.args.residual, residual),
                         .yScale = scaled::optionalArgument(steps, steps.args.yScale, y_scale)},
                        matrix);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateScaledGemmDescriptor(
    infiniopHandle_t handle, infiniopScaledGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t x_scales,
    infiniopTensorDescriptor_t weight_scales, infiniopTensorDescriptor_t bias, infiniopTensorDescriptor_t residual,
    infiniopTensorDescriptor_t y_scale, const infiniopScaledGemmOptions_t *options) {
    return create<ScaledGemm>(handle, desc_ptr, y, x, weights, x_scales, weight_scales, bias, residual, y_scale,
                              options);
}

infiniStatus_t infiniopGetScaledGemmWorkspaceSize(infiniopScaledGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopScaledGemm(infiniopScaledGemmDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                  const void *x, const void *weights, const void *x_scales, const void *weight_scales,
                                  const void *bias, const void *residual, const void *y_scale, void *stream) {
    return execute<ScaledGemm>(desc, {workspace, workspace_size}, stream, y, x, weights, x_scales, weight_scales, bias,
                               residual, y_scale);
}

infiniStatus_t infiniopDestroyScaledGemmDescriptor(infiniopScaledGemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(ScaledGemm, ScaledGemm::kSignature, .create = "options");
