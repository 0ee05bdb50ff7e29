#include "infiniop/core/operator.h"
#include "infiniop/gemm/scaled/scaled.h"

#include <infiniop/ops/grouped_gemm.h>

using namespace infini;

namespace {

struct GroupedGemm {
    static constexpr Signature kSignature{"grouped_gemm",
                                          output("y"),
                                          input("x"),
                                          input("weights"),
                                          input("offsets"),
                                          input("x_scales").orAbsent(),
                                          input("weight_scales").orAbsent(),
                                          input("bias").orAbsent()};
    struct Args {
        void *y;
        const void *x, *weights, *offsets, *xScales, *weightScales, *bias;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &weights,
                           const Tensor &offsets, const Tensor *x_scales, const Tensor *weight_scales,
                           const Tensor *bias, const infiniopPackedLayout_t *layout) {
        const scaled::StackShape stack =
            scaled::validateStack({NAMED(weights), NAMED(weight_scales), NAMED(bias), layout}, NAMED(x));
        requireDtype(NAMED(y), kFloatsUpTo32);
        scaled::requireOperands(NAMED(y), NAMED(x), NAMED(x_scales), stack);
        requireDtype(NAMED(offsets), {kI32});
        requireShape(NAMED(offsets), Dims{stack.groups + 1}, NAMED(weights));

        PlanBuilder<Args> steps(device);
        scaled::addGemm({.y = steps.argument(steps.args.y, y),
                         .x = steps.argument(steps.args.x, x),
                         .weights = steps.argument(steps.args.weights, weights),
                         .xScales = scaled::optionalArgument(steps, steps.args.xScales, x_scales),
                         .weightScales = scaled::optionalArgument(steps, steps.args.weightScales, weight_scales),
                         .bias = scaled::optionalArgument(steps, steps.args.bias, bias),
                         .rows = scaled::Rows::kSegments,
                         .offsets = steps.argument(steps.args.offsets, offsets)},
                        stack);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t
infiniopCreateGroupedGemmDescriptor(infiniopHandle_t handle, infiniopGroupedGemmDescriptor_t *desc_ptr,
                                    infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                    infiniopTensorDescriptor_t weights, infiniopTensorDescriptor_t offsets,
                                    infiniopTensorDescriptor_t x_scales, infiniopTensorDescriptor_t weight_scales,
                                    infiniopTensorDescriptor_t bias, const infiniopPackedLayout_t *layout) {
    return create<GroupedGemm>(handle, desc_ptr, y, x, weights, offsets, x_scales, weight_scales, bias, layout);
}

infiniStatus_t infiniopGetGroupedGemmWorkspaceSize(infiniopGroupedGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGroupedGemm(infiniopGroupedGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, const void *weights, const void *offsets,
                                   const void *x_scales, const void *weight_scales, const void *bias, void *stream) {
    return execute<GroupedGemm>(desc, {workspace, workspace_size}, stream, y, x, weights, offsets, x_scales,
                                weight_scales, bias);
}

infiniStatus_t infiniopDestroyGroupedGemmDescriptor(infiniopGroupedGemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(GroupedGemm, GroupedGemm::kSignature, .create = "layout");
