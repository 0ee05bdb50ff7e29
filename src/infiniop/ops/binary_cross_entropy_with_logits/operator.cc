#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/binary_cross_entropy_with_logits.h>

using namespace infini;

namespace {

struct BceWithLogits {
    static constexpr Signature kSignature{
        "binary_cross_entropy_with_logits", output("out"), input("logits"), input("target"), input("weight").orAbsent(),
        input("pos_weight").orAbsent()};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &logits, const Tensor &target,
                           const Tensor *weight, const Tensor *pos_weight, int reduction) {
        if (weight == nullptr && pos_weight == nullptr) {
            return reduction::planElementwiseLoss(device, reduction::totalOf(reduction::Logistic{}, reduction),
                                                  kSignature.name, kFloats, NAMED(out), {NAMED(logits), NAMED(target)},
                                                  reduction);
        }
        requireDtype(NAMED(logits), kFloats);
        requireAlike(NAMED(logits), {NAMED(target)});
        std::vector inputs{logits, target};
        for (const Named &factor : {NAMED(weight), NAMED(pos_weight)}) {
            requireSameDtype(NAMED(logits), {factor});
            if (factor.tensor != nullptr) inputs.push_back(broadcast(factor, NAMED(logits)));
        }
        if (weight != nullptr)
            return reduction::planTermLoss(device, reduction::totalOf(reduction::WeightedLogistic{}, reduction),
                                           NAMED(out), inputs, reduction);
        const Plan<Args> loss = reduction::planTermLoss(device, reduction::totalOf(reduction::Logistic{}, reduction),
                                                        NAMED(out), inputs, reduction);
        return {loss.workspace, [loss](const Args &args, Context context) {
                    loss.run({args.output, {args.inputs[0], args.inputs[1], args.inputs[3]}}, context);
                }};
    }
};

} // namespace

infiniStatus_t
infiniopCreateBCEWithLogitsDescriptor(infiniopHandle_t handle, infiniopBCEWithLogitsDescriptor_t *desc_ptr,
                                      infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t logits,
                                      infiniopTensorDescriptor_t target, infiniopTensorDescriptor_t weight,
                                      infiniopTensorDescriptor_t pos_weight, infiniopReduction_t reduction) {
    return create<BceWithLogits>(handle, desc_ptr, out, logits, target, weight, pos_weight,
                                 static_cast<int>(reduction));
}

infiniStatus_t infiniopGetBCEWithLogitsWorkspaceSize(infiniopBCEWithLogitsDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBCEWithLogits(infiniopBCEWithLogitsDescriptor_t desc, void *workspace, size_t workspace_size,
                                     void *out, const void *logits, const void *target, const void *weight,
                                     const void *pos_weight, void *stream) {
    return execute<BceWithLogits>(desc, {workspace, workspace_size}, stream, out, logits, target, weight, pos_weight);
}

infiniStatus_t infiniopDestroyBCEWithLogitsDescriptor(infiniopBCEWithLogitsDescriptor_t desc) { return destroy(desc); }

OPERATOR(BCEWithLogits, BceWithLogits::kSignature, .create = "reduction");
