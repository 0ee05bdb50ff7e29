#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/experts.h"

#include <infiniop/ops/deepseek_moe.h>

#include <utility>

using namespace infini;

namespace {

struct DeepseekMoe {
    static constexpr Signature kSignature{"deepseek_moe", output("out"), input("hidden"), input("topk_indices"),
                                          input("topk_weights")};
    struct Args {
        void *out;
        const void *hidden, *ids, *weights;
        const void *gates, *ups, *downs;
        bool areOnHost;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &hidden, const Tensor &topk_indices,
                           const Tensor &topk_weights, size_t intermediate_size, size_t num_experts) {
        requireRank(NAMED(topk_indices), 2, 2);
        const auto chosen = static_cast<size_t>(topk_indices.shape[1]);
        REQUIRE(
            intermediate_size > 0 && intermediate_size <= 1 << 30 && chosen > 0 && chosen <= num_experts, kBadParam,
            "intermediate_size is {}, and each token has {} of {} experts; need a size of 1 to 2^30, and 1 expert or more of those",
            intermediate_size, chosen, num_experts);
        const auto layer =
            experts::plan(device, {NAMED(out), NAMED(hidden), NAMED(topk_indices), NAMED(topk_weights), num_experts,
                                   static_cast<int64_t>(intermediate_size), packed::Activation::kSwiglu});
        if (out.empty()) return {};
        const auto count = static_cast<int>(num_experts);
        WorkspaceLayout layout;
        layout.reserve(3 * count, sizeof(void *));
        const size_t scratch = layout.reserve(static_cast<int64_t>(layer.workspace));
        return {layout.size(), [=, upload = planOn(device, experts::Upload{count}),
                                bytes = sizeOf(hidden.dtype)](const Args &given, Context context) {
                    experts::Args args{given.out, given.hidden, given.ids, given.weights};
                    const std::pair<const char *, const void *> arrays[] = {
                        {"gate_weights", given.gates}, {"up_weights", given.ups}, {"down_weights", given.downs}};
                    for (int i = 0; i < 3; ++i) {
                        const auto [name, array] = arrays[i];
                        REQUIRE(array != nullptr, kNullPointer, "{} is NULL", name);
                        requireAligned(name, array, sizeof(void *));
                        args.tables[i] = static_cast<const void *const *>(array);
                        if (!given.areOnHost) continue;
                        for (int e = 0; e < count; ++e) {
                            REQUIRE(args.tables[i][e] != nullptr, kNullPointer, "{}[{}] is NULL", name, e);
                            requireAligned(name, args.tables[i][e], bytes);
                        }
                        const void **table = static_cast<const void **>(context.workspace) + i * count;
                        upload.run({table, std::exchange(args.tables[i], table)}, context);
                    }
                    layer.run(args, context.from(scratch));
                }};
    }
};

} // namespace

infiniStatus_t infiniopCreateDeepseekMoeDescriptor(infiniopHandle_t handle, infiniopDeepseekMoeDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t hidden,
                                                   infiniopTensorDescriptor_t topk_indices,
                                                   infiniopTensorDescriptor_t topk_weights, size_t intermediate_size,
                                                   size_t num_experts) {
    return create<DeepseekMoe>(handle, desc_ptr, out, hidden, topk_indices, topk_weights, intermediate_size,
                               num_experts);
}

infiniStatus_t infiniopGetDeepseekMoeWorkspaceSize(infiniopDeepseekMoeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDeepseekMoe(infiniopDeepseekMoeDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *out, const void *hidden, const void *topk_indices, const void *topk_weights,
                                   const void *const *gate_weights, const void *const *up_weights,
                                   const void *const *down_weights, void *stream) {
    return execute<DeepseekMoe>(desc, {workspace, workspace_size}, stream, out, hidden, topk_indices, topk_weights,
                                gate_weights, up_weights, down_weights, true);
}

infiniStatus_t infiniopDeepseekMoeWithDevicePtrs(infiniopDeepseekMoeDescriptor_t desc, void *workspace,
                                                 size_t workspace_size, void *out, const void *hidden,
                                                 const void *topk_indices, const void *topk_weights,
                                                 const void *gate_weight_ptrs, const void *up_weight_ptrs,
                                                 const void *down_weight_ptrs, void *stream) {
    return execute<DeepseekMoe>(desc, {workspace, workspace_size}, stream, out, hidden, topk_indices, topk_weights,
                                gate_weight_ptrs, up_weight_ptrs, down_weight_ptrs, false);
}

infiniStatus_t infiniopDestroyDeepseekMoeDescriptor(infiniopDeepseekMoeDescriptor_t desc) { return destroy(desc); }

#include "infiniop/core/introspection.h"
OPERATOR(DeepseekMoe, DeepseekMoe::kSignature, .create = "intermediate_size num_experts",
         .run = "gate_weights up_weights down_weights");
OPERATOR_FORM(DeepseekMoeWithDevicePtrs, DeepseekMoe, DeepseekMoe, DeepseekMoeWithDevicePtrs, DeepseekMoe::kSignature,
              .create = "intermediate_size num_experts", .run = "gate_weight_ptrs up_weight_ptrs down_weight_ptrs");
