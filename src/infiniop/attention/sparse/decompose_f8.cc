// The F8 caches of the indexer and of latent attention, from the primitives.
#include "infiniop/attention/attention.h"
#include "infiniop/attention/cache/f8.h"
#include "infiniop/attention/lists.h"
#include "infiniop/attention/rope/decompose.h"
#include "infiniop/attention/sparse/sparse.h"

#include <limits>

namespace infini::sparse {
namespace {

constexpr Dtype kByte = INFINI_DTYPE_U8;

// The greatest magnitude of each row, passing over NaN.
Buffer largestOf(const Buffer &x) { return maxAlong(where(equal(x, x), math::abs(x), 0), -1, kF32); }

Expr meanOfRows(const Expr &x) { return sumAlong(x, -1, kF32) / x.shape().back(); }
Expr inverseDeviation(const Expr &x, float epsilon) { return 1 / math::sqrt(meanOfRows(x * x) + epsilon); }

// Writes the codes of each row, and returns its powerOfTwoScale().
Buffer quantiseRows(const Buffer &codes, const Buffer &x) {
    Buffer scales = evaluate(maximum(largestOf(x), 1e-4) / kLargestF8, kF32);
    assign(scales.viewedAs(kI32), (scales.viewedAs(kI32) + 0x7FFFFF) & 0x7F800000);
    assign(codes, cache::encodedF8(x / scales));
    return scales;
}

// The two parts of the indexer's cache.
struct IndexerCache {
    template <class Args, class T>
    IndexerCache(PlanBuilder<Args> &plan, T *const &data, int64_t pages, int64_t pageSize) {
        const Buffer bytes = plan.argument(data, kByte, {pages, pageSize * kIndexerRowBytes});
        codes = bytes.slice(1, 0, pageSize * kHeadDim).unflattened(1, {pageSize, kHeadDim});
        scales = bytes.slice(1, pageSize * kHeadDim, pageSize * 4).viewedAs(kF32);
    }

    Buffer codes, scales; // [page, row, dim] and [page, row]
};

// x is [token, head, dim] in F32, and is rotated where it lies. Returns it rounded to the table's dtype.
Buffer rotatedRows(const Buffer &x, const Buffer &angles) {
    const int64_t pairs = angles.extent(-1) / 2;
    rope::rotatePairs(x, x, angles.slice(-1, pairs, pairs), angles.slice(-1, 0, pairs), true);
    return evaluate(x, angles.dtype);
}

void cacheIndexerKeys(BuilderFor<IndexerRows> &plan, const TypedIndexerRows &p, const Buffer &keys,
                      const Buffer &angles, const Buffer &slots) {
    if (p.slots.most < 0) return;
    const Buffer weight = plan.argument(plan.args.normWeight, p.dtype, {kHeadDim});
    const Buffer bias = plan.argument(plan.args.normBias, p.dtype, {kHeadDim});
    const Expr centred = keys - meanOfRows(keys);
    const Expr normalised = apply("fma", {centred * inverseDeviation(centred, p.epsilon), weight, bias});
    const Buffer codes = plan.temporary(kByte, keys.shape);
    const Buffer scales = quantiseRows(codes, rotatedRows(evaluate(normalised, kF32), angles));

    const IndexerCache cache(plan, plan.args.cache, (p.slots.most + 1) / p.pageSize, p.pageSize);
    const std::vector<Expr> place{floorDivide(slots, p.pageSize), slots % p.pageSize};
    scatter(primitives::Scatter::kStore, cache.codes, place, codes);
    scatter(primitives::Scatter::kStore, cache.scales, place, scales.squeezed(-1));
}

void decompose(BuilderFor<IndexerRows> &plan, const TypedIndexerRows &p) {
    const bool caches = p.rotated > 0;
    const int64_t keyDim = caches ? kHeadDim : 0;
    const Buffer q = plan.argument(plan.args.q, p.dtype, {p.tokens, p.heads, p.headDim});
    const Buffer codes = plan.argument(plan.args.codes, kByte, q.shape);
    const Buffer scaledWeights = plan.argument(plan.args.scaledWeights, kF32, {p.tokens, p.heads, 1});
    const Buffer keysAndWeights = plan.argument(plan.args.weights, p.dtype, {p.tokens, keyDim + p.heads});
    const Buffer positions = plan.argument(plan.args.positions, kI64, {p.tokens, 1});
    const Buffer slots = plan.argument(plan.args.slots, kI64, {p.tokens, 1});
    if (caches) {
        require(p.positions, positions);
        require(p.slots, slots);
    }
    plan.forEachTile(p.tokens, tileSizeFor(p.tokens, int64_t{p.rowsPerToken()} * p.headDim), [&](const Slice &tokens) {
        const Buffer rows = keysAndWeights.slice(0, tokens);
        Buffer heads = q.slice(0, tokens);
        if (caches) {
            const Buffer table = plan.argument(plan.args.table, p.dtype, {p.positions.most + 1, p.rotated});
            const Buffer angles = gather(table, {positions.slice(0, tokens)});
            cacheIndexerKeys(plan, p, rows.slice(1, 0, keyDim).unsqueezed(1), angles, slots.slice(0, tokens));
            heads = rotatedRows(evaluate(heads, kF32), angles);
        }
        const Buffer scales = quantiseRows(codes.slice(0, tokens), heads);
        const Buffer weights = rows.slice(1, keyDim, p.heads).unsqueezed(-1);
        assign(scaledWeights.slice(0, tokens), cast(weights * p.weightsScale, p.dtype) * scales);
    });
}

void decompose(BuilderFor<IndexerLogits> &plan, const IndexerLogits &p) {
    const Buffer logits = plan.argument(plan.args.logits, kF32, {p.tokens, 1, p.width});
    const Buffer q = plan.argument(plan.args.q, kByte, {p.tokens, p.heads, kHeadDim});
    const Buffer weights = plan.argument(plan.args.weights, kF32, {p.tokens, p.heads, 1});
    const Buffer tables = plan.argument(plan.args.tables, kI32, {p.requests.most + 1, p.tableWidth});
    const Buffer positions = plan.argument(plan.args.positions, kI64, {p.tokens, 1});
    const Buffer requests = plan.argument(plan.args.requests, kI32, {p.tokens, 1});
    const IndexerCache cache(plan, plan.args.cache, p.pages.most + 1, kScoredPageSize);

    require(p.requests, requests);
    const int64_t entries = ceilDiv(p.width, kScoredPageSize);
    if (entries > p.tableWidth) require(p.positions, positions, requests >= 0); // Otherwise any is valid.
    const Buffer lastKey = evaluate(where(requests >= 0, positions, -1), kI64);
    const Buffer pages = gather(tables, {requests, iota(plan, entries)});
    attention::requirePages(p.pages, pages, 0, floorDivide(lastKey, kScoredPageSize) + 1);

    const int64_t keysPerTile = tileSizeFor(p.width, kHeadDim + p.heads);
    const int64_t perToken = keysPerTile * (kHeadDim + p.heads) + int64_t{p.heads} * kHeadDim;
    plan.forEachTile(p.tokens, tileSizeFor(p.tokens, perToken), [&](const Slice &tokens) {
        const Buffer heads = evaluate(cache::decodedF8(q.slice(0, tokens)), kF32);
        plan.forEachTile(p.width, keysPerTile, [&](const Slice &keys) {
            const Expr key = positionsOf(keys);
            const std::vector<Expr> place{gather(pages, {positionsOf(tokens, 1), floorDivide(key, kScoredPageSize)}),
                                          key % kScoredPageSize};
            const Buffer decoded = evaluate(cache::decodedF8(gather(cache.codes, place)), kF32);
            const Buffer dots = matmul(heads, decoded.transposed(), kF32);
            const Expr scores = dots * gather(cache.scales, place).unsqueezed(1);
            const Buffer totals = sumAlong(weights.slice(0, tokens) * where(scores > 0, scores, 0), 1, kF32);
            assign(logits.slice(0, tokens).slice(2, keys), where(key <= lastKey.slice(0, tokens).unsqueezed(1), totals,
                                                                 -std::numeric_limits<double>::infinity()));
        });
    });
}

// The parts of some records of the latent cache.
struct LatentRecords {
    explicit LatentRecords(const Buffer &bytes)
        : codes(runsOf(bytes)),
          scales(bytes.slice(1, kLatentSize, kRotaryOffset - kLatentSize).viewedAs(kF32).unsqueezed(-1)),
          rotary(bytes.slice(1, kRotaryOffset, kRecordBytes - kRotaryOffset).viewedAs(kBF16)) {}

    // The latent values of some rows, in the runs that share a scale.
    static Buffer runsOf(const Buffer &rows) {
        return rows.slice(1, 0, kLatentSize).unflattened(1, {kLatentScales, kHeadDim});
    }

    void decodeInto(const Buffer &keys) const {
        assign(runsOf(keys), cache::decodedF8(codes) * scales);
        assign(keys.slice(1, kLatentSize, kRotarySize), rotary);
    }

    Buffer codes, scales, rotary;
};

void decompose(BuilderFor<LatentWrite> &plan, const LatentWrite &p) {
    const Buffer cache = plan.argument(plan.args.cache, kByte, {p.slots.most + 1, kRecordBytes});
    const Buffer decoded = plan.argument(plan.args.decoded, kBF16, {p.slots.most + 1, kKeySize});
    const Buffer latents = plan.argument(plan.args.x, kBF16, {p.tokens, kLatentSize});
    const Buffer weight = plan.argument(plan.args.weight, kBF16, {kLatentSize});
    const Buffer rotary = plan.argument(plan.args.rotary, kBF16, {p.tokens, kRotarySize});
    const Buffer slots = plan.argument(plan.args.slots, kI64, {p.tokens});

    require(p.slots, slots);
    plan.forEachTile(p.tokens, tileSizeFor(p.tokens, kRecordBytes), [&](const Slice &tokens) {
        const Buffer x = latents.slice(0, tokens);
        const Buffer y = LatentRecords::runsOf(evaluate(x * inverseDeviation(x, p.epsilon) * weight, kBF16));
        const Buffer bytes = plan.temporary(kByte, {tokens.size, kRecordBytes});
        const LatentRecords records(bytes);
        assign(records.scales, largestOf(y) / kLargestF8);
        assign(records.codes, cache::encodedF8(where(equal(records.scales, 0), 0, y / records.scales)));
        assign(records.rotary, rotary.slice(0, tokens));
        scatter(primitives::Scatter::kStore, cache, {slots.slice(0, tokens)}, bytes);
        plan.when([](const LatentWrite::Args &args) { return args.decoded != nullptr; },
                  [&] {
                      const Buffer keys = plan.temporary(kBF16, {tokens.size, kKeySize});
                      records.decodeInto(keys);
                      scatter(primitives::Scatter::kStore, decoded, {slots.slice(0, tokens)}, keys);
                  });
    });
}

void decompose(BuilderFor<LatentRead> &plan, const LatentRead &p) {
    const Buffer keys = plan.argument(plan.args.keys, kBF16, {p.tokens * p.listed, kKeySize});
    const Buffer cache = plan.argument(plan.args.cache, kByte, {p.slotCount, kRecordBytes});
    const Buffer indices = plan.argument(plan.args.indices, kI32, {p.tokens, p.listed});
    const Buffer lengths = plan.argument(plan.args.lengths, kI32, {p.tokens, 1});

    const Expr isValid = iota(plan, p.listed) < lengths && indices >= 0 && indices < p.slotCount;
    assign(plan.argument(plan.args.counts, kI32, {p.tokens, 1}), sumAlong(isValid, 1, kI64));
    const Buffer validFirst = gather(indices, {iota(plan, p.tokens, 1), argsort(!isValid)}).flattened();
    plan.forEachTile(keys.extent(0), tileSizeFor(keys.extent(0), kRecordBytes), [&](const Slice &entries) {
        LatentRecords(gather(cache, {validFirst.slice(0, entries)})).decodeInto(keys.slice(0, entries));
    });
}

// Decodes the keys of some tokens at a time, for the attention engine.
void decompose(BuilderFor<SparseMla> &plan, const SparseMla &p) {
    constexpr int64_t kMostBytes = 128 << 20;
    const Buffer out = plan.argument(plan.args.out, kBF16, {p.tokens, p.heads, 1, kLatentSize});
    const Buffer q = plan.argument(plan.args.q, kBF16, {p.tokens, p.heads, 1, kKeySize});
    const Buffer cache = plan.argument(plan.args.cache, kByte, {p.slotCount, kRecordBytes});
    const Buffer indices = plan.argument(plan.args.indices, kI32, {p.tokens, p.listed});
    const Buffer lengths = plan.argument(plan.args.lengths, kI32, {p.tokens});

    const int64_t tokenBytes = int64_t{p.listed} * kKeySize * sizeOf(kBF16);
    plan.forEachTile(p.tokens, ceilDiv(p.tokens, ceilDiv(p.tokens * tokenBytes, kMostBytes)), [&](const Slice &tokens) {
        const Buffer keys = plan.temporary(kBF16, {tokens.size, 1, p.listed, kKeySize});
        const Buffer counts = plan.temporary(kI32, {tokens.size});
        plan.add(planOn(plan.device, LatentRead{tokens.size, p.slotCount, p.listed}), keys, counts, cache,
                 indices.slice(0, tokens), lengths.slice(0, tokens));
        const Buffer outPart = out.slice(0, tokens), qPart = q.slice(0, tokens);
        plan.add(attention::plan(plan.device, {.out = outPart,
                                               .q = qPart,
                                               .k = keys,
                                               .v = keys.narrowed(3, kLatentSize),
                                               .lengths = {"topk_lens", &counts},
                                               .scale = p.scale,
                                               .causal = false}),
                 outPart, qPart, keys, keys, counts);
    });
}

} // namespace
} // namespace infini::sparse

DECOMPOSITION(sparse, TypedIndexerRows)
DECOMPOSITION(sparse, IndexerLogits)
DECOMPOSITION(sparse, LatentWrite)
DECOMPOSITION(sparse, LatentRead)
DECOMPOSITION(sparse, SparseMla)
