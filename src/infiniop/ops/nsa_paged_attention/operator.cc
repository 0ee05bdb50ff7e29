#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/attention/sparse/sparse.h"
#include "infiniop/elementwise/expr/expr.h"

#include <infiniop/ops/nsa_paged_attention.h>

using namespace infini;

namespace {

struct NsaPagedAttention {
    static constexpr Signature kSignature{"nsa_paged_attention", output("out"),         input("q"),
                                          input("k_cmp"),        input("v_cmp"),        input("k_cache"),
                                          input("v_cache"),      input("block_tables"), input("seq_lens"),
                                          input("gates")};
    struct Args {
        void *out;
        const void *q, *kMeans, *vMeans, *k, *v, *tables, *lengths, *gates;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k_cmp,
                           const Tensor &v_cmp, const Tensor &k_cache, const Tensor &v_cache,
                           const Tensor &block_tables, const Tensor &seq_lens, const Tensor &gates, float scale,
                           int nsa_block_size, int window_size, int select_blocks) {
        using namespace sparse;
        const Blocks blocks = blocksOf(device, k_cmp, v_cmp, k_cache, v_cache, block_tables, seq_lens, nsa_block_size);
        REQUIRE(window_size >= 0 && select_blocks > 0, kBadShape,
                "window_size is {} and select_blocks is {}; need at least 0 and 1", window_size, select_blocks);
        requireRank(NAMED(q), 3, 3);
        attention::requireHeads(NAMED(q), NAMED(k_cache), NAMED(v_cache), 1);
        const int64_t sequences = blocks.sequences;
        const int heads = widthOf(NAMED(q), 1, 1 << 20);
        requireShape(NAMED(q), Dims{sequences, heads, kHeadDim}, NAMED(block_tables));
        requireAlike(NAMED(q), {NAMED(out)});
        requireDtype(NAMED(gates), {kF32, q.dtype});
        requireShape(NAMED(gates), Dims{sequences, 3, heads}, NAMED(q));
        if (q.empty()) return {};

        PlanBuilder<Args> steps(device);
        const Buffer queries = steps.stageInput(steps.argument(steps.args.q, q), q.isDense());
        const Buffer tables = steps.argument(steps.args.tables, block_tables);
        const auto paged = [&](const Buffer &means) {
            return means.unflattened(0, {blocks.pages, blocks.pageSize / nsa_block_size}).transposed(1, 2);
        };
        const Buffer kMeans = paged(steps.argument(steps.args.kMeans, k_cmp));
        const Buffer vMeans = paged(steps.argument(steps.args.vMeans, v_cmp));
        const Selection selection{blocks,
                                  heads,
                                  std::min({select_blocks, 32, blocks.mostBlocks()}),
                                  std::min(window_size, blocks.capacity),
                                  stridesOf(queries),
                                  stridesOf(k_cmp),
                                  scale};

        // In the second branch each head is a sequence of its own.
        const Buffer blockCounts = steps.temporary(kI32, {sequences});
        const Buffer windowCounts = steps.temporary(kI32, {sequences});
        const Buffer windowSlots = steps.temporary(kI32, {sequences, selection.window});
        const Buffer selectedCounts = steps.temporary(kI32, {sequences * heads});
        const Buffer selectedSlots =
            steps.temporary(kI32, {sequences * heads, int64_t{selection.selected} * nsa_block_size});
        steps.add(
            planOn(device, TypedSelection{selection, q.dtype}),
            [](const Args &args, auto... buffers) {
                return Selection::Args{buffers..., {args.tables, args.lengths}};
            },
            blockCounts, windowCounts, windowSlots, selectedCounts, selectedSlots,
            steps.temporary(kI32, {sequences, heads, blocks.mostBlocks()}), queries, kMeans);

        const auto branch = [&](const Buffer &k, const Buffer &v, const Buffer &lengths, const Buffer &list,
                                auto listing) {
            const Buffer rows = queries.reshaped({lengths.shape[0], sequences * heads / lengths.shape[0], 1, kHeadDim});
            const Buffer result = steps.temporaryLike(rows);
            steps.add(attention::plan(device, {.out = result,
                                               .q = rows,
                                               .k = k,
                                               .v = v,
                                               .lengths = {"seq_lens", &lengths},
                                               .tables = &list,
                                               .scale = scale,
                                               .causal = false,
                                               .listing = listing}),
                      result, rows, k, v, lengths, list);
            return result.reshaped(q.shape);
        };
        using attention::Operands;
        const Buffer k = steps.argument(steps.args.k, k_cache), v = steps.argument(steps.args.v, v_cache);
        const Buffer compressed = branch(kMeans, vMeans, blockCounts, tables, Operands::kPages);
        const Buffer selected = branch(k, v, selectedCounts, selectedSlots, Operands::kSlotsAndHeads);
        const Buffer window = branch(k, v, windowCounts, windowSlots, Operands::kSlots);
        const auto gate = [&](int i) { return steps.argument(steps.args.gates, gates).select(1, i).unsqueezed(-1); };
        assign(steps.argument(steps.args.out, out), gate(0) * compressed + gate(1) * selected + gate(2) * window);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateNsaPagedAttentionDescriptor(
    infiniopHandle_t handle, infiniopNsaPagedAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k_cmp, infiniopTensorDescriptor_t v_cmp,
    infiniopTensorDescriptor_t k_cache, infiniopTensorDescriptor_t v_cache, infiniopTensorDescriptor_t block_tables,
    infiniopTensorDescriptor_t seq_lens, infiniopTensorDescriptor_t gates, float scale, int nsa_block_size,
    int window_size, int select_blocks) {
    return create<NsaPagedAttention>(handle, desc_ptr, out, q, k_cmp, v_cmp, k_cache, v_cache, block_tables, seq_lens,
                                     gates, scale, nsa_block_size, window_size, select_blocks);
}

infiniStatus_t infiniopGetNsaPagedAttentionWorkspaceSize(infiniopNsaPagedAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopNsaPagedAttention(infiniopNsaPagedAttentionDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *out, const void *q, const void *k_cmp,
                                         const void *v_cmp, const void *k_cache, const void *v_cache,
                                         const void *block_tables, const void *seq_lens, const void *gates,
                                         void *stream) {
    return execute<NsaPagedAttention>(desc, {workspace, workspace_size}, stream, out, q, k_cmp, v_cmp, k_cache, v_cache,
                                      block_tables, seq_lens, gates);
}

infiniStatus_t infiniopDestroyNsaPagedAttentionDescriptor(infiniopNsaPagedAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(NsaPagedAttention, NsaPagedAttention::kSignature, .create = "scale nsa_block_size window_size select_blocks");
