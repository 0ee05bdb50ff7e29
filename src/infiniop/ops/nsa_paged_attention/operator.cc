#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/attention/sparse/sparse.h"
#include "infiniop/elementwise/copy/staged.h"
#include "infiniop/elementwise/expr/problem.h"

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

        WorkspaceLayout layout;
        const copy::StagedInput queries(device, q, q.isDense(), layout);
        const Tensor dense = Tensor::dense(q.dtype, q.shape);
        const Selection selection{blocks,
                                  heads,
                                  std::min({select_blocks, 32, blocks.mostBlocks()}),
                                  std::min(window_size, blocks.capacity),
                                  stridesOf(dense),
                                  stridesOf(k_cmp),
                                  scale};
        const auto select = planOn(device, TypedSelection{selection, q.dtype});

        // In the second branch each head is a sequence of its own.
        const auto listOf = [](const Dims &shape) { return Tensor::dense(kI32, shape); };
        const Tensor counts = listOf({sequences}), countsOfHeads = listOf({sequences * heads});
        const Tensor selected = listOf({sequences * heads, int64_t{selection.selected} * nsa_block_size}),
                     window = listOf({sequences, selection.window});
        const auto branch = [&](const Tensor &k, const Tensor &v, const Tensor &lengths, const Tensor &tables,
                                auto listing) {
            const Tensor rows =
                Tensor::dense(q.dtype, Dims{lengths.shape[0], sequences * heads / lengths.shape[0], 1, kHeadDim});
            return attention::plan(device, {.out = rows,
                                            .q = rows,
                                            .k = k,
                                            .v = v,
                                            .lengths = {"seq_lens", &lengths},
                                            .tables = &tables,
                                            .scale = scale,
                                            .causal = false,
                                            .listing = listing});
        };
        const auto paged = [&](const Tensor &means) {
            const int64_t perPage = blocks.pageSize / nsa_block_size;
            return Tensor{q.dtype,
                          {blocks.pages, blocks.kvHeads, perPage, kHeadDim},
                          {perPage * means.strides[0], means.strides[1], means.strides[0], 1}};
        };
        using attention::Operands;
        const std::array branches{branch(paged(k_cmp), paged(v_cmp), counts, block_tables, Operands::kPages),
                                  branch(k_cache, v_cache, countsOfHeads, selected, Operands::kSlotsAndHeads),
                                  branch(k_cache, v_cache, counts, window, Operands::kSlots)};
        const Tensor gate = gates.permuted({0, 2, Tensor::kNewAxis});
        const auto mix = expr::plan(
            device, "out = f * a + g * b + h * c",
            {{"out", "a", "b", "c", "f", "g", "h"}, {}, {&out, &dense, &dense, &dense, &gate, &gate, &gate}, 1},
            q.shape);

        const std::array lists{
            layout.reserve(counts.denseBytes()),   layout.reserve(counts.denseBytes()),
            layout.reserve(window.denseBytes()),   layout.reserve(countsOfHeads.denseBytes()),
            layout.reserve(selected.denseBytes()), layout.reserve(blocks.mostBlocks(), countsOfHeads.denseBytes())};
        const size_t resultsOffset = layout.reserve(3, dense.denseBytes());
        const size_t scratch = layout.reserve(static_cast<int64_t>(
            std::max({branches[0].workspace, branches[1].workspace, branches[2].workspace, mix.workspace})));
        return {layout.size(), [=, resultBytes = dense.denseBytes(),
                                gateBytes = gates.strides[1] * sizeOf(gates.dtype)](const Args &args, Context context) {
                    const auto list = [&](int i) { return static_cast<int *>(context.from(lists[i]).workspace); };
                    const auto result = [&](int i) { return context.from(resultsOffset + i * resultBytes).workspace; };
                    const auto gateOf = [&](int i) { return const_cast<void *>(advance(args.gates, i * gateBytes)); };
                    const Selection::Args listed{list(0),
                                                 list(1),
                                                 list(2),
                                                 list(3),
                                                 list(4),
                                                 reinterpret_cast<unsigned *>(list(5)),
                                                 queries.prepare(args.q, context),
                                                 args.kMeans,
                                                 {args.tables, args.lengths}};
                    select.run(listed, context);
                    branches[0].run({result(0), listed.q, args.kMeans, args.vMeans, listed.blockCounts, args.tables},
                                    context.from(scratch));
                    branches[1].run({result(1), listed.q, args.k, args.v, listed.selectedCounts, listed.selectedSlots},
                                    context.from(scratch));
                    branches[2].run({result(2), listed.q, args.k, args.v, listed.windowCounts, listed.windowSlots},
                                    context.from(scratch));
                    mix.run({{args.out, result(0), result(1), result(2), gateOf(0), gateOf(1), gateOf(2)}},
                            context.from(scratch));
                }};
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

#include "infiniop/core/introspection.h"
OPERATOR(NsaPagedAttention, NsaPagedAttention::kSignature, .create = "scale nsa_block_size window_size select_blocks");
