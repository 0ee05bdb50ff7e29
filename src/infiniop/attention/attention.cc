#include "infiniop/attention/attention.h"

#include "infiniop/core/builder.h"

#include <cmath>

namespace infini::attention {
namespace {

// Kernels count tokens, rows and pages in 32 bits, with room to spare.
constexpr int64_t kMostItems = int64_t{1} << 30;

int countOf(const char *what, int64_t count) {
    REQUIRE(count <= kMostItems, kBadShape, "there are {} {}; the limit is 2^30", count, what);
    return static_cast<int>(count);
}

Strides stridesOf(const Tensor &view) { return {view.strides[0], view.strides[1], view.strides[2]}; }

IndexList listOf(const Tensor *indices, const IndexRange &range) {
    return indices != nullptr ? IndexList{indexTypeOf(indices->dtype), indices->strides.back(), range} : IndexList{};
}

Geometry geometryOf(const Device &device, const Operands &o, const Tensor &out, const Tensor &q, const Tensor &k,
                    const Tensor &v) {
    countOf("heads of all queries", q.shape[1] * q.shape[2]);
    const int pageSize = countOf("tokens in the cache", k.shape[2]);
    const int64_t pagesEach = o.tables != nullptr ? std::min(o.tables->shape[1], kMostItems) : 1;
    const int64_t kvHeads = o.listing == Operands::kSlotsAndHeads ? 1 : k.shape[1];
    const int64_t capacity =
        k.empty() ? 0 : std::min(pagesEach * (o.listing == Operands::kPages ? pageSize : 1), kMostItems);
    return {.sequences = countOf("sequences", o.tables != nullptr ? o.tables->shape[0] : q.shape[0]),
            .queries = static_cast<int>(q.shape[2]),
            .pages = countOf("blocks", k.shape[0]),
            .pageSize = std::max(pageSize, 1),
            .capacity = static_cast<int>(capacity),
            .kvHeads = static_cast<int>(kvHeads),
            .group = static_cast<int>(q.shape[1] / kvHeads),
            .headDim = static_cast<int>(k.shape[3]),
            .valueDim = static_cast<int>(v.shape[3]),
            .out = stridesOf(out),
            .q = stridesOf(q),
            .k = stridesOf(k),
            .v = stridesOf(v),
            .lengths = listOf(o.lengths.tensor, indexRange(device, o.lengths.name, 0, capacity, kNegativePadding)),
            .tables = listOf(o.tables, indexRange(device, "block_tables", 0, k.shape[0] - 1)),
            .queryStarts = listOf(o.queryStarts, indexRange(device, "cum_seq_lens_q", 0, q.shape[2])),
            .tablePitch = o.tables != nullptr ? o.tables->strides[0] : 0,
            .slopeStride = o.slopes != nullptr ? o.slopes->strides[0] : 0,
            .hasSlopes = o.slopes != nullptr,
            .causal = o.causal,
            .scale = o.scale,
            .headsInSlots = o.listing == Operands::kPages ? 0 : static_cast<int>(k.shape[1] / kvHeads)};
}

} // namespace

void requireHeads(Named q, Named k, Named v, int headAxis) {
    requireDtype(q, kFloatsUpTo32);
    requireSameDtype(q, {k, v});
    const Dims &qShape = q.tensor->shape;
    const Dims &kShape = k.tensor->shape;
    REQUIRE(kShape[headAxis] > 0 && qShape[headAxis] % kShape[headAxis] == 0, kBadShape,
            "{} has {} heads, which is not a multiple of the {} of {}", q.name, qShape[headAxis], kShape[headAxis],
            k.name);
    REQUIRE(qShape.back() == kShape.back(), kBadShape, "{} is {} and {} is {}; need one head size", q.name, qShape,
            k.name, kShape);
    requireShape(v, k.tensor->narrowed(-1, v.tensor->shape.back()).shape, k);
    for (const Named operand : {k, v}) {
        const int64_t size = operand.tensor->shape.back();
        REQUIRE(size > 0 && size <= kMaxHeadDim, kBadShape, "{} has heads of size {}; need 1 to {}", operand.name, size,
                kMaxHeadDim);
    }
}

Plan<Args> plan(const Device &device, const Operands &o) {
    REQUIRE(std::isfinite(o.scale), kBadParam, "scale is {}; need a finite number", o.scale);
    if (o.out.empty() || (o.tables != nullptr && o.tables->shape[0] == 0)) return {};
    const auto planPass = [&](const Tensor &out, const Tensor &q, const Tensor &k, const Tensor &v) {
        return planOn(device, Problem{geometryOf(device, o, out, q, k, v), q.dtype});
    };
    const int64_t valueDim = o.v.shape[3];
    if (valueDim <= kMaxValueDim && o.out.hasDenseRows() && o.q.hasDenseRows() && o.k.hasDenseRows() &&
        o.v.hasDenseRows())
        return planPass(o.out, o.q, o.k, o.v);

    PlanBuilder<Args> steps(device);
    const Buffer out = steps.stageOutput(steps.argument(steps.args.out, o.out), o.out.hasDenseRows());
    const Buffer q = steps.stageInput(steps.argument(steps.args.q, o.q), o.q.hasDenseRows());
    const Buffer k = steps.stageInput(steps.argument(steps.args.k, o.k), o.k.hasDenseRows(), true);
    const Buffer v = steps.stageInput(steps.argument(steps.args.v, o.v), o.v.hasDenseRows(), true);
    const auto bind = [](const Args &args, void *out, const void *q, const void *k, const void *v) {
        return Args{out, q, k, v, args.lengths, args.tables, args.queryStarts, args.slopes};
    };
    steps.forEachTile(valueDim, kMaxValueDim, [&](const Slice &columns) {
        const Buffer outColumns = out.slice(3, columns), vColumns = v.slice(3, columns);
        steps.add(planPass(outColumns, q, k, vColumns), bind, outColumns, q, k, vColumns);
    });
    return steps.finish();
}

Plan<Args> planPaged(const Device &device, const Tensor &out, const Tensor &q, const Tensor &k_cache,
                     const Tensor &v_cache, const Tensor &block_tables, const Tensor &seq_lens,
                     const Tensor *cum_seq_lens_q, const Tensor *alibi_slopes, float scale) {
    requireRank(NAMED(q), 3, 3);
    for (const Named cache : {NAMED(k_cache), NAMED(v_cache)}) requireRank(cache, 4, 4);
    requireHeads(NAMED(q), NAMED(k_cache), NAMED(v_cache), 1);
    requireSameDtype(NAMED(q), {NAMED(out)});
    requireShape(NAMED(out), q.narrowed(2, v_cache.shape[3]).shape, NAMED(q));
    // A copy of a whole cache would be slow, and one of out would write the rows that no sequence owns.
    requireDenseRows({NAMED(out), NAMED(k_cache), NAMED(v_cache)});

    for (const Named indices : {NAMED(block_tables), NAMED(seq_lens), NAMED(cum_seq_lens_q)})
        requireDtype(indices, kIntegers);
    requireRank(NAMED(block_tables), 2, 2);
    const bool packed = cum_seq_lens_q != nullptr;
    if (!packed) requireShape(NAMED(block_tables), block_tables.narrowed(0, q.shape[0]).shape, NAMED(q));
    requireShape(NAMED(seq_lens), Dims{block_tables.shape[0]}, NAMED(block_tables));
    requireShape(NAMED(cum_seq_lens_q), Dims{block_tables.shape[0] + 1}, NAMED(block_tables));
    requireDtype(NAMED(alibi_slopes), {kF32});
    requireShape(NAMED(alibi_slopes), Dims{q.shape[1]}, NAMED(q));

    constexpr int kNew = Tensor::kNewAxis;
    const auto view = [&](const Tensor &rows) {
        return packed ? rows.permuted({kNew, 1, 0, 2}) : rows.permuted({0, 1, kNew, 2});
    };
    return plan(device, {.out = view(out),
                         .q = view(q),
                         .k = k_cache,
                         .v = v_cache,
                         .lengths = NAMED(seq_lens),
                         .tables = &block_tables,
                         .queryStarts = cum_seq_lens_q,
                         .slopes = alibi_slopes,
                         .scale = scale});
}

} // namespace infini::attention
