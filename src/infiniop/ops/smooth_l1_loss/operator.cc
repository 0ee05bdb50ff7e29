#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/smooth_l1_loss.h>

#include <limits>

using namespace infini;

namespace {

struct SmoothL1Loss {
    static constexpr Signature kSignature{"smooth_l1_loss", output("output"), input("input"), input("target")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &target,
                           float beta, int reduction) {
        REQUIRE(beta >= 0, kBadParam, "beta is {}; need 0 or more", beta);
        const double curvature = 0.5 / std::max(beta, std::numeric_limits<float>::min());
        const reduction::HuberTerm term{.threshold = beta, .curvature = curvature, .slope = 1};
        return reduction::planElementwiseLoss(device, "huber_loss", term, NAMED(output), {NAMED(input), NAMED(target)},
                                              reduction);
    }
};

} // namespace

infiniStatus_t infiniopCreateSmoothL1LossDescriptor(infiniopHandle_t handle, infiniopSmoothL1LossDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                    infiniopTensorDescriptor_t target, float beta, int reduction) {
    return create<SmoothL1Loss>(handle, desc_ptr, output, input, target, beta, reduction);
}

infiniStatus_t infiniopGetSmoothL1LossWorkspaceSize(infiniopSmoothL1LossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSmoothL1Loss(infiniopSmoothL1LossDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *output, const void *input, const void *target, void *stream) {
    return execute<SmoothL1Loss>(desc, {workspace, workspace_size}, stream, output, input, target);
}

infiniStatus_t infiniopDestroySmoothL1LossDescriptor(infiniopSmoothL1LossDescriptor_t desc) { return destroy(desc); }

OPERATOR(SmoothL1Loss, SmoothL1Loss::kSignature, .create = "beta reduction");
