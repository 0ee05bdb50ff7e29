#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/routing/routing.h"

#include <infiniop/ops/prepare_moe_input.h>

using namespace infini;

namespace {

struct PrepareMoeInput {
    static constexpr Signature kSignature{
        "prepare_moe_input",          output("expert_offsets"), output("blockscale_offsets").orNull(),
        output("problem_sizes1"),     output("problem_sizes2"), output("input_permutation"),
        output("output_permutation"), input("topk_ids")};
    using Args = routing::GroupingArgs;

    static Plan<Args> plan(const Device &device, const Tensor &expert_offsets, const Tensor *blockscale_offsets,
                           const Tensor &problem_sizes1, const Tensor &problem_sizes2, const Tensor &input_permutation,
                           const Tensor &output_permutation, const Tensor &topk_ids, size_t num_experts, size_t n,
                           size_t k) {
        REQUIRE(std::min({num_experts, n, k}) > 0 && std::max(n, k) < 1 << 30, kBadParam,
                "num_experts is {}, n is {} and k is {}; need each from 1 to below 2^30", num_experts, n, k);
        routing::Grouping g = routing::groupingOf(device, NAMED(topk_ids), num_experts);
        g.fanOut = static_cast<int>(std::clamp<int64_t>(topk_ids.shape[1], 1, 1 << 30));
        g.inner = static_cast<int>(n);
        g.hidden = static_cast<int>(k);
        for (const Named offsets : {NAMED(expert_offsets), NAMED(blockscale_offsets)})
            requireTensor(offsets, kI32, {g.bins()}, NAMED(topk_ids));
        for (const Named sizes : {NAMED(problem_sizes1), NAMED(problem_sizes2)})
            requireTensor(sizes, kI32, sizes.tensor->rank() == 2 ? Dims{g.experts, 3} : Dims{int64_t{3} * g.experts},
                          NAMED(expert_offsets));
        for (const Named list : {NAMED(input_permutation), NAMED(output_permutation)})
            routing::requireList(list, g.routes);
        const Plan<Args> group = planOn(device, g);
        return {group.workspace, [=, isRounded = blockscale_offsets != nullptr](Args args, Context context) {
                    if (!isRounded) args.roundedOffsets = nullptr;
                    REQUIRE(!isRounded || args.roundedOffsets != nullptr, kBadParam,
                            "blockscale_offsets is NULL, but it had a descriptor");
                    group.run(args, context);
                }};
    }

    static Args bind(void *offsets, void *roundedOffsets, void *sizes1, void *sizes2, void *order, void *places,
                     const void *ids) {
        const auto list = [](void *data) { return static_cast<int *>(data); };
        return {.ids = static_cast<const int *>(ids),
                .order = list(order),
                .places = list(places),
                .offsets = list(offsets),
                .roundedOffsets = list(roundedOffsets),
                .sizes = {list(sizes1), list(sizes2)}};
    }
};

} // namespace

infiniStatus_t infiniopCreatePrepareMoeInputDescriptor(
    infiniopHandle_t handle, infiniopPrepareMoeInputDescriptor_t *desc_ptr, infiniopTensorDescriptor_t expert_offsets,
    infiniopTensorDescriptor_t blockscale_offsets, infiniopTensorDescriptor_t problem_sizes1,
    infiniopTensorDescriptor_t problem_sizes2, infiniopTensorDescriptor_t input_permutation,
    infiniopTensorDescriptor_t output_permutation, infiniopTensorDescriptor_t topk_ids, size_t num_experts, size_t n,
    size_t k) {
    return create<PrepareMoeInput>(handle, desc_ptr, expert_offsets, blockscale_offsets, problem_sizes1, problem_sizes2,
                                   input_permutation, output_permutation, topk_ids, num_experts, n, k);
}

infiniStatus_t infiniopGetPrepareMoeInputWorkspaceSize(infiniopPrepareMoeInputDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPrepareMoeInput(infiniopPrepareMoeInputDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *expert_offsets, void *blockscale_offsets, void *problem_sizes1,
                                       void *problem_sizes2, void *input_permutation, void *output_permutation,
                                       const void *topk_ids, void *stream) {
    return execute<PrepareMoeInput>(desc, {workspace, workspace_size}, stream, expert_offsets, blockscale_offsets,
                                    problem_sizes1, problem_sizes2, input_permutation, output_permutation, topk_ids);
}

infiniStatus_t infiniopDestroyPrepareMoeInputDescriptor(infiniopPrepareMoeInputDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(PrepareMoeInput, PrepareMoeInput::kSignature, .create = "num_experts n k");
