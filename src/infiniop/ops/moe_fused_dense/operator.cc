#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/experts.h"
#include "infiniop/composite/moe/routing/routing.h"
#include "infiniop/core/builder.h"

#include <infiniop/ops/moe_fused_dense.h>

using namespace infini;

namespace {

struct MoeFusedDense {
    static constexpr Signature kSignature{"moe_fused_dense",
                                          output("output"),
                                          input("hidden_states"),
                                          input("w13"),
                                          input("w2"),
                                          input("topk_weights"),
                                          input("topk_ids"),
                                          input("sorted_token_ids"),
                                          input("expert_ids"),
                                          input("num_tokens_post_padded")};
    struct Args {
        void *output;
        const void *hidden, *w13, *w2, *weights, *ids, *order, *blockExperts, *length;
    };

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &hidden_states, const Tensor &w13,
                           const Tensor &w2, const Tensor &topk_weights, const Tensor &topk_ids,
                           const Tensor &sorted_token_ids, const Tensor &expert_ids,
                           const Tensor &num_tokens_post_padded) {
        constexpr auto kActivation = packed::Activation::kSwiglu;
        experts::requireWeights(NAMED(hidden_states), NAMED(w13), NAMED(w2), kActivation);
        const auto layer = experts::plan(device, {NAMED(output),
                                                  NAMED(hidden_states),
                                                  NAMED(topk_ids),
                                                  NAMED(topk_weights),
                                                  static_cast<size_t>(w2.shape[0]),
                                                  w2.shape[2],
                                                  kActivation,
                                                  {NAMED(w13)},
                                                  {NAMED(w2)}});
        const int capacity = routing::requireList(NAMED(sorted_token_ids), topk_ids.elements());
        const int blocks = routing::requireList(NAMED(expert_ids), 1);
        requireTensor(NAMED(num_tokens_post_padded), kI32, {1}, NAMED(topk_ids));
        if (output.empty()) return {};

        const auto ungroup = planOn(
            device,
            routing::Ungrouping{static_cast<int>(topk_ids.elements()), capacity, blocks,
                                indexRange(device, "num_tokens_post_padded", 0, capacity),
                                indexRange(device, "the rest of num_tokens_post_padded after whole blocks", 0, 0),
                                indexRange(device, "sorted_token_ids", 0, topk_ids.elements(), kNegativePadding),
                                indexRange(device, "expert_ids", 0, w2.shape[0] - 1, kNegativePadding)});
        PlanBuilder<Args> plan(device);
        const Buffer ids = plan.temporaryLike(topk_ids);
        plan.fill(ids, ~uint32_t{0});
        plan.add(ungroup, ids, plan.argument(plan.args.order, sorted_token_ids),
                 plan.argument(plan.args.blockExperts, expert_ids),
                 plan.argument(plan.args.length, num_tokens_post_padded));
        const auto bindLayer = [](const Args &args, const void *found) {
            return experts::Args{args.output, args.hidden, found, args.weights, {{args.w13}}, {{args.w2}}};
        };
        plan.add(layer, bindLayer, ids);
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateMoeFusedDenseDescriptor(
    infiniopHandle_t handle, infiniopMoeFusedDenseDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t hidden_states, infiniopTensorDescriptor_t w13, infiniopTensorDescriptor_t w2,
    infiniopTensorDescriptor_t topk_weights, infiniopTensorDescriptor_t topk_ids,
    infiniopTensorDescriptor_t sorted_token_ids, infiniopTensorDescriptor_t expert_ids,
    infiniopTensorDescriptor_t num_tokens_post_padded) {
    return create<MoeFusedDense>(handle, desc_ptr, output, hidden_states, w13, w2, topk_weights, topk_ids,
                                 sorted_token_ids, expert_ids, num_tokens_post_padded);
}

infiniStatus_t infiniopGetMoeFusedDenseWorkspaceSize(infiniopMoeFusedDenseDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeFusedDense(infiniopMoeFusedDenseDescriptor_t desc, void *workspace, size_t workspace_size,
                                     void *output, const void *hidden_states, const void *w13, const void *w2,
                                     const void *topk_weights, const void *topk_ids, const void *sorted_token_ids,
                                     const void *expert_ids, const void *num_tokens_post_padded, void *stream) {
    return execute<MoeFusedDense>(desc, {workspace, workspace_size}, stream, output, hidden_states, w13, w2,
                                  topk_weights, topk_ids, sorted_token_ids, expert_ids, num_tokens_post_padded);
}

infiniStatus_t infiniopDestroyMoeFusedDenseDescriptor(infiniopMoeFusedDenseDescriptor_t desc) { return destroy(desc); }

OPERATOR(MoeFusedDense, MoeFusedDense::kSignature);
