#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/moe_align.h>

using namespace infini;

namespace {

struct MoeAlign {
    static constexpr Signature kSignature{"moe_align", output("sorted_token_ids"), output("expert_ids"),
                                          output("num_tokens_post_padded"), input("topk_ids")};
    using Args = routing::GroupingArgs;

    static Plan<Args> plan(const Device &device, const Tensor &sorted_token_ids, const Tensor &expert_ids,
                           const Tensor &num_tokens_post_padded, const Tensor &topk_ids, size_t num_experts,
                           size_t block_size, size_t map_length) {
        routing::Grouping g = routing::groupingOf(device, NAMED(topk_ids), num_experts);
        REQUIRE(block_size > 0 && block_size <= 1 << 30, kBadShape, "block_size is {}; need 1 to 2^30", block_size);
        g.blockSize = static_cast<int>(block_size);
        g.keepsUnrouted = true;
        g.entries =
            indexRange(device, "topk_ids", 0, static_cast<int64_t>(std::min<size_t>(map_length, size_t{1} << 31)) - 1,
                       kNegativePadding);
        const int64_t most = g.mostPlaces();
        g.capacity = routing::requireList(NAMED(sorted_token_ids), most);
        routing::requireList(NAMED(expert_ids), ceilDiv(most, g.blockSize));
        requireTensor(NAMED(num_tokens_post_padded), kI32, {1}, NAMED(topk_ids));
        return planOn(device, g);
    }

    static Args bind(void *order, void *blockExperts, void *length, const void *ids, const void *expert_map, int pads) {
        requireAligned("expert_map", expert_map, sizeof(int));
        return {.ids = static_cast<const int *>(ids),
                .map = static_cast<const int *>(expert_map),
                .order = static_cast<int *>(order),
                .blockExperts = static_cast<int *>(blockExperts),
                .length = static_cast<int *>(length),
                .pads = pads != 0};
    }
};

} // namespace

infiniStatus_t infiniopCreateMoeAlignDescriptor(infiniopHandle_t handle, infiniopMoeAlignDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t sorted_token_ids,
                                                infiniopTensorDescriptor_t expert_ids,
                                                infiniopTensorDescriptor_t num_tokens_post_padded,
                                                infiniopTensorDescriptor_t topk_ids, size_t num_experts,
                                                size_t block_size) {
    return create<MoeAlign>(handle, desc_ptr, sorted_token_ids, expert_ids, num_tokens_post_padded, topk_ids,
                            num_experts, block_size, SIZE_MAX);
}

infiniStatus_t infiniopCreateMoeAlignMappedDescriptor(infiniopHandle_t handle, infiniopMoeAlignDescriptor_t *desc_ptr,
                                                      infiniopTensorDescriptor_t sorted_token_ids,
                                                      infiniopTensorDescriptor_t expert_ids,
                                                      infiniopTensorDescriptor_t num_tokens_post_padded,
                                                      infiniopTensorDescriptor_t topk_ids, size_t num_experts,
                                                      size_t block_size, size_t map_length) {
    return create<MoeAlign>(handle, desc_ptr, sorted_token_ids, expert_ids, num_tokens_post_padded, topk_ids,
                            num_experts, block_size, map_length);
}

infiniStatus_t infiniopGetMoeAlignWorkspaceSize(infiniopMoeAlignDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeAlign(infiniopMoeAlignDescriptor_t desc, void *workspace, size_t workspace_size,
                                void *sorted_token_ids, void *expert_ids, void *num_tokens_post_padded,
                                const void *topk_ids, const void *expert_map, int pad_sorted_token_ids, void *stream) {
    return execute<MoeAlign>(desc, {workspace, workspace_size}, stream, sorted_token_ids, expert_ids,
                             num_tokens_post_padded, topk_ids, expert_map, pad_sorted_token_ids);
}

infiniStatus_t infiniopDestroyMoeAlignDescriptor(infiniopMoeAlignDescriptor_t desc) { return destroy(desc); }

OPERATOR(MoeAlign, MoeAlign::kSignature, .create = "num_experts block_size", .run = "expert_map pad_sorted_token_ids");
OPERATOR_FORM(MoeAlignMapped, MoeAlign, MoeAlignMapped, MoeAlign, MoeAlign::kSignature,
              .create = "num_experts block_size map_length", .run = "expert_map pad_sorted_token_ids");
