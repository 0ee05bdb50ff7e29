#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/loss.h"

#include <infiniop/ops/hinge_embedding_loss.h>

using namespace infini;

namespace {

struct HingeEmbeddingLoss {
    static constexpr Signature kSignature{"hinge_embedding_loss", output("y"), input("input"), input("target")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &input, const Tensor &target,
                           double margin, int reduction) {
        return reduction::planElementwiseLoss(device, "hinge_embedding_loss", reduction::HingeTerm{margin}, NAMED(y),
                                              {NAMED(input), NAMED(target)}, reduction);
    }
};

} // namespace

infiniStatus_t
infiniopCreateHingeEmbeddingLossDescriptor(infiniopHandle_t handle, infiniopHingeEmbeddingLossDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t input,
                                           infiniopTensorDescriptor_t target, double margin, int reduction) {
    return create<HingeEmbeddingLoss>(handle, desc_ptr, y, input, target, margin, reduction);
}

infiniStatus_t infiniopGetHingeEmbeddingLossWorkspaceSize(infiniopHingeEmbeddingLossDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHingeEmbeddingLoss(infiniopHingeEmbeddingLossDescriptor_t desc, void *workspace,
                                          size_t workspace_size, void *y, const void *input, const void *target,
                                          void *stream) {
    return execute<HingeEmbeddingLoss>(desc, {workspace, workspace_size}, stream, y, input, target);
}

infiniStatus_t infiniopDestroyHingeEmbeddingLossDescriptor(infiniopHingeEmbeddingLossDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(HingeEmbeddingLoss, HingeEmbeddingLoss::kSignature, .create = "margin reduction");
