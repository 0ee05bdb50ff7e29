#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/triplet_margin_with_distance_loss.h>

using namespace infini;

namespace {

struct TripletMarginWithDistanceLoss {
    static constexpr Signature kSignature{"triplet_margin_with_distance_loss", output("output"), input("anchor"),
                                          input("positive"), input("negative")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &given, const Tensor &anchor, const Tensor &positive,
                           const Tensor &negative, float margin, int swap, int reduction) {
        requireDtype(NAMED(anchor), kFloats);
        requireRank(NAMED(anchor), 1);
        requireAlike(NAMED(anchor), {NAMED(positive), NAMED(negative)});
        const int features = anchor.rank() - 1;
        Tensor output = given;
        if (reduction == INFINIOP_REDUCTION_NONE && given.shape == anchor.shape) {
            requireSameDtype(NAMED(anchor), {NAMED(output)});
            if (given.empty()) return {};
            REQUIRE(given.isDense(), kBadStrides,
                    "output has the inputs' shape {}, so it must be dense; its strides are {}", given.shape,
                    given.strides);
            output = Tensor::dense(given.dtype, DimsView(given.shape).first(features));
        }
        const reduction::Reduction losses{reduction::tripletLossOf(2, margin, 1e-6, swap != 0),
                                          {anchor, positive, negative},
                                          reduction::Axes{1} << features};
        return reduction::planSampleLoss(device, losses, NAMED(output), reduction);
    }
};

} // namespace

infiniStatus_t infiniopCreateTripletMarginWithDistanceLossDescriptor(
    infiniopHandle_t handle, infiniopTripletMarginWithDistanceLossDescriptor_t *desc_ptr,
    infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t anchor, infiniopTensorDescriptor_t positive,
    infiniopTensorDescriptor_t negative, float margin, int swap, int reduction) {
    return create<TripletMarginWithDistanceLoss>(handle, desc_ptr, output, anchor, positive, negative, margin, swap,
                                                 reduction);
}

infiniStatus_t
infiniopGetTripletMarginWithDistanceLossWorkspaceSize(infiniopTripletMarginWithDistanceLossDescriptor_t desc,
                                                      size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTripletMarginWithDistanceLoss(infiniopTripletMarginWithDistanceLossDescriptor_t desc,
                                                     void *workspace, size_t workspace_size, void *output,
                                                     const void *anchor, const void *positive, const void *negative,
                                                     void *stream) {
    return execute<TripletMarginWithDistanceLoss>(desc, {workspace, workspace_size}, stream, output, anchor, positive,
                                                  negative);
}

infiniStatus_t
infiniopDestroyTripletMarginWithDistanceLossDescriptor(infiniopTripletMarginWithDistanceLossDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(TripletMarginWithDistanceLoss, TripletMarginWithDistanceLoss::kSignature, .create = "margin swap reduction");
