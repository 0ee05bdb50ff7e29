#include "infiniop/attention/attention.h"

#include "infiniop/attention/modifier.h"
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
    if (indices == nullptr) return {.range = range};
    return {indexTypeOf(indices->dtype), indices->strides.back(), range};
}

unsigned variantBitsOf(const Operands &o) {
    const VariantOperands &with = o.variants;
    const std::pair<Variant, bool> switches[] = {{kWindow, with.windowLeft > 0 || (with.windowRight > 0 && !o.causal)},
                                                 {kChunks, with.chunk > 0},
                                                 {kSoftcap, with.softcap > 0},
                                                 {kTwoSidedAlibi, o.slopes != nullptr && !o.causal},
                                                 {kBias, with.mask && with.mask->dtype != INFINI_DTYPE_BOOL},
                                                 {kScoreModifier, with.modifier != nullptr},
                                                 {kMask, with.mask && with.mask->dtype == INFINI_DTYPE_BOOL},
                                                 {kTreeMask, with.treeMask && !with.treeMask->empty()},
                                                 {kSinks, with.sinks != nullptr},
                                                 {kLse, with.lse.has_value()},
                                                 {kPackedKeys, with.keyStarts != nullptr},
                                                 {kF8Cache, o.k.dtype == INFINI_DTYPE_F8},
                                                 {kKvScales, with.kScale != nullptr || with.vScale != nullptr}};
    unsigned bits = kPlain;
    for (const auto &[variant, isOn] : switches) bits |= isOn ? variant : kPlain;
    return bits;
}

Variants variantsOf(const Device &device, const Operands &o) {
    const VariantOperands &with = o.variants;
    const auto besidesOwn = [](int keys) {
        return keys > 0 ? std::min(keys - 1, Variants::kUnlimited) : Variants::kUnlimited;
    };
    const auto strideOf = [](const Tensor *list) { return list != nullptr && list->rank() > 0 ? list->strides[0] : 0; };
    Variants variants{.on = variantBitsOf(o),
                      .keysBefore = besidesOwn(with.windowLeft),
                      .keysAfter = besidesOwn(with.windowRight),
                      .chunk = std::min(with.chunk, Variants::kUnlimited),
                      .softcap = with.softcap,
                      .sinkType = realTypeOf(with.sinks != nullptr ? with.sinks->dtype : kF32),
                      .sinkStride = strideOf(with.sinks),
                      .kScaleStride = strideOf(with.kScale),
                      .vScaleStride = strideOf(with.vScale),
                      .keyStarts = listOf(with.keyStarts, indexRange(device, "cum_seq_lens_k", 0, o.k.shape[2]))};
    if (with.modifier) {
        const Tensor &parameters = with.modifier->parameters;
        variants.parameterStride = parameters.strides[0];
        variants.parameterHeadStride = parameters.shape[1] > 1 ? parameters.strides[1] : 0;
    }
    if (with.lse) variants.lse = stridesOf(*with.lse);
    if (with.mask) {
        variants.biasType = realTypeOf(with.mask->dtype);
        variants.mask = stridesOf(*with.mask);
        variants.maskKeyStride = with.mask->strides[3];
    }
    if (with.treeMask) {
        variants.treeWidth = static_cast<int>(std::min(with.treeMask->shape[3], int64_t{o.q.shape[2]}));
        variants.treeMask = stridesOf(*with.treeMask);
        variants.treeKeyStride = with.treeMask->strides[3];
    }
    return variants;
}

// The most keys that the cache and the mask allow a sequence.
int64_t capacityOf(const Operands &o) {
    if (o.k.empty()) return 0;
    const int64_t pagesEach = o.tables != nullptr ? std::min(o.tables->shape[1], kMostItems) : 1;
    const int64_t cached = std::min(pagesEach * (o.listing == Operands::kPages ? o.k.shape[2] : 1), kMostItems);
    const std::optional<Tensor> &mask = o.variants.mask;
    return mask && mask->shape[3] != 1 ? std::min(cached, mask->shape[3]) : cached;
}

int64_t sequencesOf(const Operands &o) {
    if (o.queryStarts != nullptr) return o.queryStarts->shape[0] - 1;
    return o.tables != nullptr ? o.tables->shape[0] : o.q.shape[0];
}

Geometry geometryOf(const Device &device, const Operands &o, const Tensor &out, const Tensor &q, const Tensor &k,
                    const Tensor &v) {
    countOf("heads of all queries", q.shape[1] * q.shape[2]);
    const int pageSize = countOf("tokens in the cache", k.shape[2]);
    const int64_t kvHeads = o.listing == Operands::kSlotsAndHeads ? 1 : k.shape[1];
    const int64_t capacity = capacityOf(o);
    const bool packedKeys = o.variants.keyStarts != nullptr;
    const auto cacheStridesOf = [&](const Tensor &cache) {
        return Strides{cache.strides[packedKeys ? 2 : 0], cache.strides[1], cache.strides[2]};
    };
    const char *lengthsName = packedKeys ? "a difference of cum_seq_lens_k" : o.lengths.name;
    return {.sequences = countOf("sequences", sequencesOf(o)),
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
            .k = cacheStridesOf(k),
            .v = cacheStridesOf(v),
            .lengths = listOf(o.lengths.tensor, indexRange(device, lengthsName, 0, capacity, kNegativePadding)),
            .tables = listOf(o.tables, indexRange(device, "block_tables", 0, k.shape[0] - 1)),
            .queryStarts = listOf(o.queryStarts, indexRange(device, "cum_seq_lens_q", 0, q.shape[2])),
            .tablePitch = o.tables != nullptr ? o.tables->strides[0] : 0,
            .slopeStride = o.slopes != nullptr ? o.slopes->strides[0] : 0,
            .hasSlopes = o.slopes != nullptr,
            .causal = o.causal,
            .scale = o.scale,
            .headsInSlots = o.listing == Operands::kPages ? 0 : static_cast<int>(k.shape[1] / kvHeads),
            .variants = variantsOf(device, o)};
}

} // namespace

void requireHeads(Named q, Named k, Named v, int headAxis, bool takesF8) {
    requireDtype(q, kFloatsUpTo32);
    requireSameDtype(takesF8 && k.tensor->dtype == INFINI_DTYPE_F8 ? k : q, {k, v});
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
    if (o.out.empty() || sequencesOf(o) == 0) return {};
    const auto planPass = [&](const Tensor &out, const Tensor &q, const Tensor &k, const Tensor &v) {
        return planOn(device, Problem{geometryOf(device, o, out, q, k, v), q.dtype, o.variants.modifier});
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
        return Args{out, q, k, v, args.lengths, args.tables, args.queryStarts, args.slopes, args.variant};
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
