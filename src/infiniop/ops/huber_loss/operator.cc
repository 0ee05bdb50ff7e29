#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/huber_loss.h>

using namespace infini;

namespace {

struct HuberLoss {
    static constexpr Signature kSignature{"huber_loss", output("output"), input("input"), input("target")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &target,
                           float delta, int reduction) {
        REQUIRE(delta > 0, kBadParam, "delta is {}; need more than 0", delta);
        const reduction::HuberTerm term{.threshold = delta, .curvature = 0.5, .slope = delta};
        return reduction::planElementwiseLoss(device, "huber_loss", term, NAMED(output), {NAMED(input), NAMED(target)},
                                              reduction);
    }
};

} // namespace

infiniStatus_t infiniopCreateHuberLossDescriptor(infiniopHandle_t handle, infiniopHuberLossDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                 infiniopTensorDescriptor_t target, float delta, int reduction) {
    return create<HuberLoss>(handle, desc_ptr, output, input, target, delta, reduction);
}

infiniStatus_t infiniopGetHuberLossWorkspaceSize(infiniopHuberLossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHuberLoss(infiniopHuberLossDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, const void *input, const void *target, void *stream) {
    return execute<HuberLoss>(desc, {workspace, workspace_size}, stream, output, input, target);
}

infiniStatus_t infiniopDestroyHuberLossDescriptor(infiniopHuberLossDescriptor_t desc) { return destroy(desc); }

OPERATOR(HuberLoss, HuberLoss::kSignature, .create = "delta reduction");
