#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/topkrouter.h>

using namespace infini;

namespace {

struct Topkrouter {
    static constexpr Signature kSignature{"topkrouter", input("x"), input("correction_bias")};
    using Args = routing::ChoiceArgs;

    static Plan<Args> plan(const Device &device, const Tensor &x, const Tensor &correction_bias) {
        requireRank(NAMED(x), 2, 2);
        REQUIRE(x.shape[1] == 256, kBadParam, "x is {}; need 256 experts", x.shape);
        return routing::planChoice(
            device, NAMED(x), NAMED(correction_bias),
            {.scoring = routing::Scoring::kSigmoid, .groups = 8, .keptGroups = 4, .epsilon = 1e-9F});
    }

    static Args bind(const void *x, const void *bias, void *values, void *indices, float factor, size_t topk) {
        return routing::choiceOfRun(values, indices, x, bias, topk, true, factor);
    }
};

} // namespace

infiniStatus_t infiniopCreateTopkrouterDescriptor(infiniopHandle_t handle, infiniopTopkrouterDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t x,
                                                  infiniopTensorDescriptor_t correction_bias) {
    return create<Topkrouter>(handle, desc_ptr, x, correction_bias);
}

infiniStatus_t infiniopGetTopkrouterWorkspaceSize(infiniopTopkrouterDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTopkrouter(infiniopTopkrouterDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *values, void *indices, const void *x, const void *correction_bias,
                                  float routed_scaling_factor, size_t topk, void *stream) {
    return execute<Topkrouter>(desc, {workspace, workspace_size}, stream, x, correction_bias, values, indices,
                               routed_scaling_factor, topk);
}

infiniStatus_t infiniopDestroyTopkrouterDescriptor(infiniopTopkrouterDescriptor_t desc) { return destroy(desc); }

OPERATOR(Topkrouter, Topkrouter::kSignature, .run = "values indices * * routed_scaling_factor topk");
