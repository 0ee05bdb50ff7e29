#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/multi_margin_loss.h>

using namespace infini;

namespace {

struct MultiMarginLoss {
    static constexpr Signature kSignature{"multi_margin_loss", output("output"), input("input"), input("target"),
                                          input("weight").orAbsent()};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &target,
                           const Tensor *weight, int p, float margin, int reduction) {
        REQUIRE(p == 1 || p == 2, kBadParam, "p is {}; need 1 or 2", p);
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(weight)});
        requireDtype(NAMED(target), {kI64});
        requireRank(NAMED(input), 2, 2);
        requireShape(NAMED(target), DimsView(input.shape).first(1), NAMED(input));
        requireShape(NAMED(weight), DimsView(input.shape).last(1), NAMED(input));
        const reduction::Formula loss(reduction::Unchanged{},
                                      reduction::MarginLoss{.margin = margin, .squared = p == 2});
        return reduction::planSampleLoss(device, {loss, {input}, reduction::Axes{1} << 1, {}, &target, weight},
                                         NAMED(output), reduction);
    }

    static Args bind(void *output, const void *input, const void *target, const void *weight) {
        return {output, {input}, target, weight};
    }
};

} // namespace

infiniStatus_t
infiniopCreateMultiMarginLossDescriptor(infiniopHandle_t handle, infiniopMultiMarginLossDescriptor_t *desc_ptr,
                                        infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                        infiniopTensorDescriptor_t target, infiniopTensorDescriptor_t weight, int p,
                                        float margin, int reduction) {
    return create<MultiMarginLoss>(handle, desc_ptr, output, input, target, weight, p, margin, reduction);
}

infiniStatus_t infiniopGetMultiMarginLossWorkspaceSize(infiniopMultiMarginLossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMultiMarginLoss(infiniopMultiMarginLossDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *output, const void *input, const void *target, const void *weight,
                                       void *stream) {
    return execute<MultiMarginLoss>(desc, {workspace, workspace_size}, stream, output, input, target, weight);
}

infiniStatus_t infiniopDestroyMultiMarginLossDescriptor(infiniopMultiMarginLossDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(MultiMarginLoss, MultiMarginLoss::kSignature, .create = "p margin reduction");
