#include "infiniop/core/operator.h"
#include "infiniop/attention/attention.h"
#include "infiniop/attention/modifier.h"
#include "infiniop/core/options.h"

#include <infiniop/ops/general_attention.h>

#include <cmath>

using namespace infini;

namespace {

infiniopAttentionOptions_t readAttentionOptions(const infiniopAttentionOptions_t *given) {
    if (given == nullptr) return {};
    readOptions(given, "infiniopAttentionOptions_t");
    REQUIRE(given->causal == 0 || given->causal == 1, kBadParam, "causal is {}; need 0 or 1", given->causal);
    REQUIRE(given->softcap == 0 || (given->softcap > 0 && std::isnormal(given->softcap)), kBadParam,
            "softcap is {}; need a positive number, or 0 for none", given->softcap);
    for (const auto &[name, keys] :
         {std::pair{"window_left", given->window_left}, {"window_right", given->window_right}, {"chunk", given->chunk}})
        REQUIRE(keys >= 0, kBadParam, "{} is {}; need a number of keys, or 0 for no limit", name, keys);
    return *given;
}

void requireSequences(const Tensor &q, const Tensor &k, const Tensor *seq_lens, const Tensor *block_tables,
                      const Tensor *cum_seq_lens_q, const Tensor *cum_seq_lens_k) {
    for (const Named list : {NAMED(seq_lens), NAMED(block_tables), NAMED(cum_seq_lens_q), NAMED(cum_seq_lens_k)})
        requireDtype(list, kIntegers);
    REQUIRE(cum_seq_lens_k == nullptr || (seq_lens == nullptr && block_tables == nullptr), kBadParam,
            "cum_seq_lens_k excludes seq_lens and block_tables");
    REQUIRE(block_tables == nullptr || seq_lens != nullptr, kBadParam, "block_tables needs seq_lens");
    requireRank(NAMED(cum_seq_lens_q), 1, 1);
    requireRank(NAMED(block_tables), 2, 2);

    const bool packed = cum_seq_lens_q != nullptr;
    const Named source = packed ? NAMED(cum_seq_lens_q) : NAMED(q);
    const int64_t sequences = source.tensor->shape[0] - (packed ? 1 : 0);
    REQUIRE(sequences >= 0, kBadShape, "cum_seq_lens_q is [0]; need 1 entry or more");
    requireShape(NAMED(seq_lens), Dims{sequences}, source);
    if (cum_seq_lens_k != nullptr) {
        requireShape(NAMED(cum_seq_lens_k), Dims{widthOf(source, 0) + (packed ? 0 : 1)}, source);
    } else {
        const Named listed = block_tables != nullptr ? NAMED(block_tables) : NAMED(k);
        Dims shape = listed.tensor->shape;
        shape[0] = sequences;
        requireShape(listed, shape, source);
    }
}

// A view with these extents before its last, which is its own.
std::optional<Tensor> broadcastRows(Named mask, Dims rows) {
    if (mask.tensor == nullptr) return {};
    rows.push_back(mask.tensor->rank() > 0 ? mask.tensor->shape.back() : 1);
    const Tensor scores{mask.tensor->dtype, rows, Dims(rows.size())};
    return broadcast(mask, NAMED(scores));
}

struct GeneralAttention {
    static constexpr Signature kSignature{"general_attention",
                                          output("out"),
                                          output("lse").orAbsent(),
                                          input("q"),
                                          input("k"),
                                          input("v"),
                                          input("seq_lens").orAbsent(),
                                          input("block_tables").orAbsent(),
                                          input("cum_seq_lens_q").orAbsent(),
                                          input("cum_seq_lens_k").orAbsent(),
                                          input("alibi_slopes").orAbsent(),
                                          input("sinks").orAbsent(),
                                          input("mask").orAbsent(),
                                          input("tree_mask").orAbsent(),
                                          input("k_scale").orAbsent(),
                                          input("v_scale").orAbsent(),
                                          input("score_params").orAbsent()};
    using Args = attention::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor *lse, const Tensor &q, const Tensor &k,
                           const Tensor &v, const Tensor *seq_lens, const Tensor *block_tables,
                           const Tensor *cum_seq_lens_q, const Tensor *cum_seq_lens_k, const Tensor *alibi_slopes,
                           const Tensor *sinks, const Tensor *mask, const Tensor *tree_mask, const Tensor *k_scale,
                           const Tensor *v_scale, const Tensor *score_params, const infiniopAttentionOptions_t *given) {
        const infiniopAttentionOptions_t options = readAttentionOptions(given);
        const bool packed = cum_seq_lens_q != nullptr;
        requireRank(NAMED(q), packed ? 3 : 4, packed ? 3 : 4);
        const int cacheRank = cum_seq_lens_k != nullptr ? 3 : 4;
        for (const Named cache : {NAMED(k), NAMED(v)}) requireRank(cache, cacheRank, cacheRank);
        attention::requireHeads(NAMED(q), NAMED(k), NAMED(v), 1, true);
        requireSequences(q, k, seq_lens, block_tables, cum_seq_lens_q, cum_seq_lens_k);

        const Dims rows(q.shape.begin(), q.shape.end() - 1);
        requireSameDtype(NAMED(q), {NAMED(out)});
        requireShape(NAMED(out), q.narrowed(-1, v.shape.back()).shape, NAMED(q));
        requireShape(NAMED(lse), rows, NAMED(q));
        if (packed) requireDenseRows({NAMED(out)});
        if (block_tables != nullptr) requireDenseRows({NAMED(k), NAMED(v)});

        for (const Named reals : {NAMED(lse), NAMED(alibi_slopes), NAMED(k_scale), NAMED(v_scale)})
            requireDtype(reals, {kF32});
        requireDtype(NAMED(sinks), kFloatsUpTo32);
        for (const Named perHead : {NAMED(alibi_slopes), NAMED(sinks)})
            requireShape(perHead, Dims{q.shape[1]}, NAMED(q));
        for (const Named scales : {NAMED(k_scale), NAMED(v_scale)}) {
            requireRank(scales, 0, 1);
            if (scales.tensor != nullptr && scales.tensor->elements() != 1)
                requireShape(scales, Dims{k.shape[1]}, NAMED(k));
        }

        requireDtype(NAMED(mask), kFloatsUpTo32 | DtypeSet{INFINI_DTYPE_BOOL});
        requireDtype(NAMED(tree_mask), {INFINI_DTYPE_BOOL});
        requireRank(NAMED(tree_mask), 1);
        const std::optional<Tensor> keyMask = broadcastRows(NAMED(mask), rows);
        const std::optional<Tensor> tree =
            broadcastRows(NAMED(tree_mask), packed ? Dims{rows[0]} : Dims{rows[0], rows[2]});
        if (keyMask && seq_lens == nullptr && cum_seq_lens_k == nullptr) {
            REQUIRE(keyMask->shape.back() == 1 || keyMask->shape.back() >= k.shape[2], kBadShape,
                    "mask is {}, but there are {} keys", mask->shape, k.shape[2]);
        }

        // The engine's views are [outer, heads, tokens, last].
        constexpr int kNew = Tensor::kNewAxis;
        const auto view = [](const Tensor &t) { return t.rank() == 3 ? t.permuted({kNew, 1, 0, 2}) : t; };
        const bool hasUsualScale = options.scale == 0 && !std::signbit(options.scale);
        attention::Operands operands{
            .out = view(out),
            .q = view(q),
            .k = view(k),
            .v = view(v),
            .lengths = NAMED(seq_lens),
            .tables = block_tables,
            .queryStarts = cum_seq_lens_q,
            .slopes = alibi_slopes,
            .scale = hasUsualScale ? 1 / std::sqrt(static_cast<float>(q.shape.back())) : options.scale,
            .causal = options.causal != 0,
            .variants = {.windowLeft = options.window_left,
                         .windowRight = options.window_right,
                         .chunk = options.chunk,
                         .softcap = options.softcap,
                         .keyStarts = cum_seq_lens_k,
                         .sinks = sinks,
                         .kScale = k_scale,
                         .vScale = v_scale,
                         .modifier = attention::parseScoreModifier(options.score_modifier, options.score_param_names,
                                                                   NAMED(score_params), NAMED(q))}};
        if (lse != nullptr) operands.variants.lse = packed ? lse->permuted({kNew, 1, 0}) : *lse;
        if (keyMask) operands.variants.mask = view(*keyMask);
        if (tree)
            operands.variants.treeMask = packed ? tree->permuted({kNew, kNew, 0, 1}) : tree->permuted({0, kNew, 1, 2});
        return attention::plan(device, operands);
    }

    static Args bind(void *out, void *lse, const void *q, const void *k, const void *v, const void *lengths,
                     const void *tables, const void *queryStarts, const void *keyStarts, const void *slopes,
                     const void *sinks, const void *mask, const void *treeMask, const void *kScale, const void *vScale,
                     const void *modifierValues) {
        const attention::VariantArgs variant{lse, keyStarts, sinks, mask, treeMask, kScale, vScale, modifierValues};
        return {out, q, k, v, lengths, tables, queryStarts, slopes, variant};
    }
};

} // namespace

infiniStatus_t infiniopCreateGeneralAttentionDescriptor(
    infiniopHandle_t handle, infiniopGeneralAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t lse, infiniopTensorDescriptor_t q, infiniopTensorDescriptor_t k,
    infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t seq_lens, infiniopTensorDescriptor_t block_tables,
    infiniopTensorDescriptor_t cum_seq_lens_q, infiniopTensorDescriptor_t cum_seq_lens_k,
    infiniopTensorDescriptor_t alibi_slopes, infiniopTensorDescriptor_t sinks, infiniopTensorDescriptor_t mask,
    infiniopTensorDescriptor_t tree_mask, infiniopTensorDescriptor_t k_scale, infiniopTensorDescriptor_t v_scale,
    infiniopTensorDescriptor_t score_params, const infiniopAttentionOptions_t *options) {
    return create<GeneralAttention>(handle, desc_ptr, out, lse, q, k, v, seq_lens, block_tables, cum_seq_lens_q,
                                    cum_seq_lens_k, alibi_slopes, sinks, mask, tree_mask, k_scale, v_scale,
                                    score_params, options);
}

infiniStatus_t infiniopGetGeneralAttentionWorkspaceSize(infiniopGeneralAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGeneralAttention(infiniopGeneralAttentionDescriptor_t desc, void *workspace,
                                        size_t workspace_size, void *out, void *lse, const void *q, const void *k,
                                        const void *v, const void *seq_lens, const void *block_tables,
                                        const void *cum_seq_lens_q, const void *cum_seq_lens_k,
                                        const void *alibi_slopes, const void *sinks, const void *mask,
                                        const void *tree_mask, const void *k_scale, const void *v_scale,
                                        const void *score_params, void *stream) {
    return execute<GeneralAttention>(desc, {workspace, workspace_size}, stream, out, lse, q, k, v, seq_lens,
                                     block_tables, cum_seq_lens_q, cum_seq_lens_k, alibi_slopes, sinks, mask, tree_mask,
                                     k_scale, v_scale, score_params);
}

infiniStatus_t infiniopDestroyGeneralAttentionDescriptor(infiniopGeneralAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(GeneralAttention, GeneralAttention::kSignature, .create = "options");
