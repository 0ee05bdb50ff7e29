// GeneralAttention without masks, sinks, F8 or a score modifier, for heads of up to 256, and the older operators that
// are cases of it. The rest is decomposed.
#include "plan.h"

#include <infiniop/ops/general_attention.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace infini::opencl {
namespace {

// GeneralAttention's tensors.
enum Operand : uint8_t { kOut, kLse, kQ, kK, kV, kLengths, kTables, kQueryStarts, kKeyStarts, kSlopes, kFirstDeclined };

// As in kernels/attention.cl.
struct Attention {
    struct Strides {
        int64_t outer, head, token;
    };

    int64_t sequences, queries, kvHeads, group, headDim, valueDim;
    int64_t pageSize, tablePitch, slopeStride;
    int64_t keysBefore, keysAfter, chunk;
    int64_t tiles, splits;
    int64_t isAligned;
    Strides out, lse, q, k, v;
    List lengths, tables, queryStarts, keyStarts;
    float scale, softcap;
};

constexpr int64_t kUnlimited = int64_t{1} << 40;

bool isCommon(std::span<const infiniopPluginTensor_t> t, const infiniopAttentionOptions_t &options) {
    const auto hasUsualHeads = [](const infiniopPluginTensor_t &x) {
        const std::span shape(x.shape, x.rank);
        return x.strides[x.rank - 1] == 1 && shape.back() <= 256 && std::ranges::count(shape, 0) == 0;
    };
    return options.score_modifier == nullptr && std::ranges::none_of(t.subspan(kFirstDeclined), isPresent) &&
           t[kK].dtype == t[kQ].dtype && hasUsualHeads(t[kOut]) &&
           std::ranges::all_of(t.subspan(kQ, 3), hasUsualHeads) &&
           std::ranges::all_of(t.subspan(kLengths, 4), List::takes);
}

struct FaultNames {
    const char *operation, *lengths;
};

Attention attentionOf(std::span<const infiniopPluginTensor_t> t, const infiniopAttentionOptions_t &options,
                      FaultNames names) {
    const bool packsQueries = isPresent(t[kQueryStarts]), packsKeys = isPresent(t[kKeyStarts]),
               isPaged = isPresent(t[kTables]);
    const auto stridesOf = [&](Operand x, bool isPacked) -> Attention::Strides {
        const int64_t *strides = t[x].strides;
        if (!isPresent(t[x])) return {};
        if (isPacked) return {0, strides[1], strides[0]};
        return {strides[0], strides[1], strides[2]};
    };
    const auto listOf = [&](Operand x, const char *name, int64_t most) {
        return List::of(t[x], {0, most, x == kLengths ? INT64_MIN : 0, -1, names.operation, name});
    };
    const auto besidesOwn = [](int keys) { return keys > 0 ? keys - 1 : kUnlimited; };
    const int64_t queries = t[kQ].shape[packsQueries ? 0 : 2], pageSize = t[kK].shape[packsKeys ? 0 : 2];
    const int64_t headDim = t[kQ].shape[t[kQ].rank - 1];
    const bool hasUsualScale = options.scale == 0 && !std::signbit(options.scale);
    return {.sequences = packsQueries ? t[kQueryStarts].shape[0] - 1 : t[kQ].shape[0],
            .queries = queries,
            .kvHeads = t[kK].shape[1],
            .group = t[kQ].shape[1] / t[kK].shape[1],
            .headDim = headDim,
            .valueDim = t[kV].shape[t[kV].rank - 1],
            .pageSize = pageSize,
            .tablePitch = isPaged ? t[kTables].strides[0] : 0,
            .slopeStride = isPresent(t[kSlopes]) ? t[kSlopes].strides[0] : 0,
            .keysBefore = besidesOwn(options.window_left),
            .keysAfter = options.causal != 0 ? 0 : besidesOwn(options.window_right),
            .chunk = options.chunk,
            .out = stridesOf(kOut, packsQueries),
            .lse = stridesOf(kLse, packsQueries),
            .q = stridesOf(kQ, packsQueries),
            .k = stridesOf(kK, packsKeys),
            .v = stridesOf(kV, packsKeys),
            .lengths = listOf(kLengths, names.lengths,
                              std::min(isPaged ? std::min(t[kTables].shape[1], int64_t{1} << 30) * pageSize : pageSize,
                                       int64_t{1} << 30)),
            .tables = listOf(kTables, "block_tables", t[kK].shape[0] - 1),
            .queryStarts = listOf(kQueryStarts, "cum_seq_lens_q", queries),
            .keyStarts = listOf(kKeyStarts, "cum_seq_lens_k", pageSize),
            .scale = hasUsualScale ? 1 / std::sqrt(static_cast<float>(headDim)) : options.scale,
            .softcap = options.softcap};
}

Plan planGeneral(const Planner &planner, std::span<const infiniopPluginTensor_t> tensors,
                 const infiniopAttentionOptions_t &options, FaultNames names) {
    const Traits &traits = planner.traits;
    const bool isShared = traits.group > 1;
    if (!isCommon(tensors, options) || (isShared && traits.group < 64) || traits.localBytes < 24 << 10) return {};
    Attention p = attentionOf(tensors, options, names);
    if (p.sequences == 0) return {};

    const bool isPacked = p.queryStarts.bytes > 0;
    const int64_t rows = (isPacked ? ceilDiv(p.queries, p.sequences) : p.queries) * p.group <= 4 ? 4 : 8;
    const auto dim =
        static_cast<int64_t>(std::bit_ceil<uint64_t>(std::max({p.headDim, p.valueDim, int64_t{isShared ? 64 : 128}})));
    p.tiles = isPacked ? p.queries * p.group / rows + p.sequences : p.sequences * ceilDiv(p.queries * p.group, rows);
    // With few tiles, several work-items share a key, so that the turns are short and the keys can be split finely.
    const int64_t mostSplits = traits.saturation() / traits.group / (p.tiles * p.kvHeads);
    const int64_t scorers = traits.shuffles() && (mostSplits > 1 || rows == 4) ? 4 : 1;
    const int64_t lanes = isShared ? 4 : 8, keys = isShared ? traits.group / scorers : 64;
    const int64_t turns = ceilDiv(p.lengths.range.most, isShared ? keys : 256);
    p.splits = std::clamp<int64_t>(std::min(mostSplits, turns), 1, 64);
    const int64_t blocks = p.tiles * p.kvHeads * p.splits, partialRows = p.splits > 1 ? blocks * rows : 0;
    const int64_t softmaxesAt = partialRows * dim * 4;
    const bool mayAlign =
        (p.headDim | p.valueDim | p.k.outer | p.k.head | p.k.token | p.v.outer | p.v.head | p.v.token) % lanes == 0;

    const std::string macros = planner.macrosOfReals(tensors[kQ].dtype, static_cast<int>(lanes)) +
                               fmt::format("ROWS={} DIM={} KEYS={} SCORERS={}", rows, dim, keys, scorers);
    const auto attend = planner.program("attend", macros, sources::attention);
    const auto merge = p.splits > 1 ? planner.program("merge", macros + " MERGES=1", sources::attention) : nullptr;
    std::array<bool, kFirstDeclined> isUsed{};
    std::ranges::transform(tensors.first(kFirstDeclined), isUsed.begin(), isPresent);
    return {[=, group = traits.group](const Run &run) {
                std::array<void *, kFirstDeclined> data{};
                for (size_t i = 0; i < data.size(); ++i) data[i] = isUsed[i] ? run.data[i] : nullptr;
                void *const lists[] = {data[kLengths], data[kQueryStarts], data[kKeyStarts]};
                const void *const parts = merge ? run.workspace : nullptr;
                const void *const softmaxes = merge ? run.workspace + softmaxesAt : nullptr;
                Attention taken = p;
                taken.isAligned = mayAlign && isAligned(data[kK]) && isAligned(data[kV]) ? 1 : 0;
                attend->launch(run.stream, blocks * group, data[kOut], data[kLse], data[kQ], data[kK], data[kV],
                               data[kTables], data[kSlopes], std::span<void *const>(lists), parts, softmaxes, taken,
                               run.stream.faultRecord());
                run.stream.expectFault();
                if (merge)
                    merge->launch(run.stream, p.tiles * p.kvHeads * rows * dim / lanes, data[kOut], data[kLse],
                                  std::span<void *const>(lists), parts, softmaxes, p);
            },
            static_cast<size_t>(softmaxesAt + partialRows * 8)};
}

// `operands` says what each tensor of an older operator is. Its scale of 0 is not the usual one.
Plan planOlder(const Planner &planner, const infiniopProblem_t &problem, const std::vector<Operand> &operands,
               bool isCausal, FaultNames names) {
    const auto scale = static_cast<float>(problem.settings[0].real);
    std::array<infiniopPluginTensor_t, kFirstDeclined> tensors{};
    for (size_t i = 0; i < operands.size(); ++i) tensors[operands[i]] = problem.tensors[i];
    int64_t views[2][2][4];
    if (tensors[kQ].rank == 3 && !isPresent(tensors[kQueryStarts])) { // One query for each sequence.
        for (const int i : {0, 1}) {
            infiniopPluginTensor_t &x = tensors[i == 0 ? kOut : kQ];
            std::ranges::copy(std::array{x.shape[0], x.shape[1], int64_t{1}, x.shape[2]}, views[i][0]);
            std::ranges::copy(std::array{x.strides[0], x.strides[1], int64_t{0}, x.strides[2]}, views[i][1]);
            x = {x.dtype, 4, views[i][0], views[i][1]};
        }
    }
    const Plan general =
        planGeneral(planner, tensors, {.scale = scale == 0 ? -0.0F : scale, .causal = isCausal ? 1 : 0}, names);
    if (!general.run) return {};
    return {[=](const Run &run) {
                std::array<void *, kFirstDeclined> data{};
                for (size_t i = 0; i < operands.size(); ++i) data[operands[i]] = run.data[i];
                general.run({data.data(), nullptr, run.workspace, run.stream});
            },
            general.workspaceSize};
}

} // namespace

Plan planAttention(const Planner &planner, const infiniopProblem_t &problem) {
    const std::string_view name = problem.name;
    if (name == "FlashAttention")
        return planOlder(planner, problem, {kOut, kQ, kK, kV, kLengths}, problem.settings[1].integer != 0,
                         {"flash_attention", "total_kv_len"});
    if (name == "PagedAttention")
        return planOlder(planner, problem, {kOut, kQ, kK, kV, kTables, kLengths, kSlopes}, true,
                         {"paged_attention", "seq_lens"});
    if (name == "PagedAttentionPrefill")
        return planOlder(planner, problem, {kOut, kQ, kK, kV, kTables, kLengths, kQueryStarts, kSlopes}, true,
                         {"paged_attention_prefill", "seq_lens"});
    const auto *options = static_cast<const infiniopAttentionOptions_t *>(problem.settings[0].pointer);
    return planGeneral(planner, {problem.tensors, problem.num_tensors},
                       options != nullptr ? *options : infiniopAttentionOptions_t{}, {"general_attention", "seq_lens"});
}

} // namespace infini::opencl
