#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/gaussian_nll_loss.h>

using namespace infini;

namespace {

struct GaussianNllLoss {
    static constexpr Signature kSignature{"gaussian_nll_loss", output("y"), input("input"), input("target"),
                                          input("var")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &input, const Tensor &target,
                           const Tensor &var, int full, double eps, int reduction) {
        constexpr double kHalfLogTwoPi = 0.91893853320467274;
        const reduction::GaussianTerm term{.eps = eps, .constant = full != 0 ? kHalfLogTwoPi : 0};
        return reduction::planElementwiseLoss(device, "gaussian_nll_loss", term, NAMED(y),
                                              {NAMED(input), NAMED(target), NAMED(var)}, reduction);
    }
};

} // namespace

infiniStatus_t infiniopCreateGaussianNllLossDescriptor(infiniopHandle_t handle,
                                                       infiniopGaussianNllLossDescriptor_t *desc_ptr,
                                                       infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t input,
                                                       infiniopTensorDescriptor_t target,
                                                       infiniopTensorDescriptor_t var, int full, double eps,
                                                       int reduction) {
    return create<GaussianNllLoss>(handle, desc_ptr, y, input, target, var, full, eps, reduction);
}

infiniStatus_t infiniopGetGaussianNllLossWorkspaceSize(infiniopGaussianNllLossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGaussianNllLoss(infiniopGaussianNllLossDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *y, const void *input, const void *target, const void *var, void *stream) {
    return execute<GaussianNllLoss>(desc, {workspace, workspace_size}, stream, y, input, target, var);
}

infiniStatus_t infiniopDestroyGaussianNllLossDescriptor(infiniopGaussianNllLossDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(GaussianNllLoss, GaussianNllLoss::kSignature, .create = "full eps reduction");
