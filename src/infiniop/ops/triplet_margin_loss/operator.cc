#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/triplet_margin_loss.h>

using namespace infini;

namespace {

struct TripletMarginLoss {
    static constexpr Signature kSignature{"triplet_margin_loss", output("output"), input("anchor"), input("positive"),
                                          input("negative")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &anchor, const Tensor &positive,
                           const Tensor &negative, float margin, int p, float eps, int swap, int reduction) {
        requireDtype(NAMED(anchor), kFloats);
        requireRank(NAMED(anchor), 1);
        requireAlike(NAMED(anchor), {NAMED(positive), NAMED(negative)});
        const reduction::Reduction losses{
            reduction::tripletLossOf(p, margin, eps, swap != 0), {anchor, positive, negative}, ~reduction::Axes{1}};
        return reduction::planSampleLoss(device, losses, NAMED(output), reduction);
    }
};

} // namespace

infiniStatus_t
infiniopCreateTripletMarginLossDescriptor(infiniopHandle_t handle, infiniopTripletMarginLossDescriptor_t *desc_ptr,
                                          infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t anchor,
                                          infiniopTensorDescriptor_t positive, infiniopTensorDescriptor_t negative,
                                          float margin, int p, float eps, int swap, int reduction) {
    return create<TripletMarginLoss>(handle, desc_ptr, output, anchor, positive, negative, margin, p, eps, swap,
                                     reduction);
}

infiniStatus_t infiniopGetTripletMarginLossWorkspaceSize(infiniopTripletMarginLossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTripletMarginLoss(infiniopTripletMarginLossDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *output, const void *anchor, const void *positive,
                                         const void *negative, void *stream) {
    return execute<TripletMarginLoss>(desc, {workspace, workspace_size}, stream, output, anchor, positive, negative);
}

infiniStatus_t infiniopDestroyTripletMarginLossDescriptor(infiniopTripletMarginLossDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(TripletMarginLoss, TripletMarginLoss::kSignature, .create = "margin p eps swap reduction");
