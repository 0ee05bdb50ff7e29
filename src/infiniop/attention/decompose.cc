// Attention from the primitives: an online softmax over tiles of queries and of keys. The host knows no length, so the
// loops cover every query and key that the shapes allow, and masks remove the rest.
#include "infiniop/attention/attention.h"
#include "infiniop/attention/cache/f8.h"
#include "infiniop/attention/lists.h"
#include "infiniop/attention/modifier.h"

#include <limits>

namespace infini::attention {
namespace {

constexpr double kHiddenScore = -std::numeric_limits<double>::infinity();

// How much of the problem one turn of each loop has.
struct DecomposedTiling {
    explicit DecomposedTiling(const Problem &p) {
        constexpr int kMostKeys = 256, kMostQueries = 64;
        const bool packed = p.queryStarts.isPresent();
        const int64_t heads = int64_t{p.kvHeads} * p.group;
        const int64_t columns = p.headDim + p.valueDim;
        keys = tileSizeFor(std::min(p.capacity, kMostKeys), p.kvHeads * columns);
        const int64_t perQuery = heads * (keys + columns);
        const int64_t usualQueries = packed ? ceilDiv(p.queries, p.sequences) : p.queries;
        queries = tileSizeFor(std::min<int64_t>(usualQueries, kMostQueries), perQuery);
        queryTiles = packed ? p.queries / queries + p.sequences : p.sequences * ceilDiv(p.queries, queries);
        batch = tileSizeFor(queryTiles, queries * perQuery + keys * p.kvHeads * columns + (packed ? p.sequences : 0));
    }

    int64_t keys, queries;
    int64_t queryTiles; // Numbered as RowTiles has them. Each lies in one sequence.
    int64_t batch;      // Query tiles that are worked on together.
};

// A batch of query tiles. Each member broadcasts to [tile, head, query].
struct QueryBatch {
    Buffer sequence, keys;
    Buffer token;            // In q and out; -1 for a query that the tile lacks.
    Buffer position;         // Of the query's own token among the keys.
    Buffer firstNew;         // The key of the sequence's first query.
    Buffer firstKey, endKey; // Each query's key range.
};

// The softmax over the keys so far, as [tile, head, query, 1 or valueDim]. Sums are F64, so that long ones do not
// drift.
struct SoftmaxState {
    Buffer maximum, total, acc;
};

class DecomposedAttention {
public:
    DecomposedAttention(BuilderFor<Problem> &plan, const Problem &p)
        : plan_(plan), p_(p), tiling_(p), heads_(int64_t{p.kvHeads} * p.group) {}

    void build() {
        readLists();
        if (p_.has(kKvScales)) {
            kScales_ = scalesOf(plan_.args.variant.kScale, &VariantArgs::kScale, p_.variants.kScaleStride);
            vScales_ = scalesOf(plan_.args.variant.vScale, &VariantArgs::vScale, p_.variants.vScaleStride);
        }
        plan_.forEachTile(tiling_.queryTiles, tiling_.batch, [&](const Slice &tiles) { attend(batchAt(tiles)); });
    }

private:
    // Checks the indices, and fills in what is known of each sequence.
    void readLists() {
        for (Buffer *list : {&keys_, &firstQuery_, &queries_}) *list = plan_.temporary(kI64, {p_.sequences});
        if (p_.lengths.isPresent()) {
            const Buffer lengths = plan_.argument(plan_.args.lengths, layoutOf(p_.lengths, p_.sequences));
            require(p_.lengths.range, lengths);
            assign(keys_, clamp(lengths, 0, p_.capacity));
        } else if (p_.has(kPackedKeys)) {
            firstKey_ = plan_.temporaryLike(keys_);
            readSegments(firstKey_, keys_, plan_.args.variant.keyStarts, p_.variants.keyStarts);
            require(p_.lengths.range, keys_);
            assign(keys_, clamp(keys_, 0, p_.capacity));
        } else {
            plan_.fill(keys_, p_.capacity);
        }
        if (p_.queryStarts.isPresent()) {
            readSegments(firstQuery_, queries_, plan_.args.queryStarts, p_.queryStarts);
        } else {
            plan_.fill(firstQuery_);
            plan_.fill(queries_, p_.queries);
        }
        if (!p_.tables.isPresent()) return;
        const int64_t width = p_.headsInSlots != 0 ? p_.capacity : ceilDiv(p_.capacity, p_.pageSize);
        tables_ = plan_.argument(plan_.args.tables, layoutOf(p_.tables, p_.sequences, width, p_.tablePitch));
        if (p_.headsInSlots != 0) return;
        const Expr pagesInUse = floorDivide(keys_.unsqueezed(1) + (p_.pageSize - 1), p_.pageSize);
        const Expr firstInUse = rangeAt(keys_.unsqueezed(1) - queries_.unsqueezed(1), keys_.unsqueezed(1)).first;
        requirePages(p_.tables.range, tables_, floorDivide(firstInUse, p_.pageSize),
                     where(queries_.unsqueezed(1) > 0, pagesInUse, 0));
    }

    void readSegments(const Buffer &first, const Buffer &count, const void *const &data, const IndexList &list) const {
        const Buffer starts = plan_.argument(data, layoutOf(list, p_.sequences + 1));
        const Buffer firsts = starts.slice(0, 0, p_.sequences), ends = starts.slice(0, 1, p_.sequences);
        requireSegments(list.range, firsts, ends);
        const Expr begin = clamp(firsts, 0, list.range.most);
        assign({first, count}, {begin, clamp(ends, 0, list.range.most) - begin});
    }

    // For each query head, as [head, 1, 1].
    Buffer scalesOf(const void *const &data, const void *VariantArgs::*member, int64_t stride) const {
        const Buffer scales = plan_.temporary(kF32, {p_.kvHeads, p_.group});
        assign(scales, 1);
        plan_.when([member](const Args &args) { return args.variant.*member != nullptr; },
                   [&] {
                       assign(scales, plan_.argument(data, {kF32, {p_.kvHeads, 1}, {stride, 0}}));
                   });
        return scales.reshaped({heads_, 1, 1});
    }

    // As Geometry::rangeOf().
    std::pair<Expr, Expr> rangeAt(const Expr &position, const Expr &keys) const {
        Expr first = 0, end = p_.causal ? minimum(position + 1, keys) : keys;
        if (p_.has(kWindow)) {
            first = maximum(position - p_.variants.keysBefore, 0);
            end = minimum(end, position + (p_.variants.keysAfter + 1));
        }
        if (p_.has(kChunks)) {
            const Expr start = position - position % p_.variants.chunk;
            first = maximum(first, start);
            end = minimum(end, start + p_.variants.chunk);
        }
        return {first, end};
    }

    QueryBatch batchAt(const Slice &tiles) const {
        const Expr number = positionsOf(tiles, 2);
        const Buffer sequence = plan_.temporary(kI64, {tiles.size, 1, 1});
        const Buffer tileInSequence = plan_.temporaryLike(sequence);
        if (p_.queryStarts.isPresent()) {
            const Buffer firstTile =
                evaluate(floorDivide(firstQuery_, tiling_.queries) + iota(plan_, p_.sequences), kI64);
            assign(sequence, sumAlong(firstTile <= number, -1, kI64) - 1);
            assign(tileInSequence, number - gather(firstTile, {sequence}));
        } else {
            const int64_t tilesEach = tiling_.queryTiles / p_.sequences;
            assign({sequence, tileInSequence}, {floorDivide(number, tilesEach), number % tilesEach});
        }
        const Buffer keys = gather(keys_, {sequence}), queries = gather(queries_, {sequence});
        const Expr query = tileInSequence * tiling_.queries + iota(plan_, tiling_.queries);
        const Buffer firstNew = evaluate(keys - queries, kI64), position = evaluate(firstNew + query, kI64);
        const Buffer firstKey = plan_.temporaryLike(position), endKey = plan_.temporaryLike(position);
        const auto [first, end] = rangeAt(position, keys);
        assign({firstKey, endKey}, {first, end});
        const Expr token = where(query >= 0 && query < queries, gather(firstQuery_, {sequence}) + query, -1);
        return {sequence, keys, evaluate(token, kI64), position, firstNew, firstKey, endKey};
    }

    void attend(const QueryBatch &batch) const {
        const Buffer q = asBuffer(gather(rowsOf(plan_.args.q, p_.q, p_.headDim), indicesOf(batch)), kF32);
        const auto perRow = [&](Dtype dtype, int64_t width) {
            return plan_.temporary(dtype, q.narrowed(-1, width).shape);
        };
        const SoftmaxState state{perRow(kF32, 1), perRow(kF64, 1), perRow(kF64, p_.valueDim)};
        // The maximum is finite, so that a hidden score minus it is not NaN.
        const Expr sink =
            p_.has(kSinks) ? perHead(plan_.args.variant.sinks, dtypeFor(p_.variants.sinkType), p_.variants.sinkStride)
                           : Expr(kHiddenScore);
        assign(state.maximum, maximum(sink, std::numeric_limits<float>::lowest()));
        assign(state.total, math::exp(sink - state.maximum));
        plan_.fill(state.acc);

        plan_.repeat(ceilDiv(p_.capacity, tiling_.keys), [&](const Slice &turn) {
            const Expr key = startOf(turn) * tiling_.keys + iota(plan_, tiling_.keys);
            const auto [k, v] = loadKv(batch, key);
            const Buffer scores = dotProducts(q, k);
            score(batch, scores, key);
            accumulate(state, scores, v);
        });
        finish(batch, state);
    }

    // Turns dot products into scores, which are [tile, head, query, key].
    void score(const QueryBatch &batch, const Buffer &scores, const Expr &key) const {
        const Variants &with = p_.variants;
        Expr score = p_.has(kKvScales) ? scores * (kScales_ * p_.scale) : scores * p_.scale;
        Expr isVisible = key >= batch.firstKey.unsqueezed(-1) && key < batch.endKey.unsqueezed(-1);
        if (p_.has(kSoftcap)) score = apply("tanh", {score / with.softcap}) * with.softcap;
        if (p_.hasSlopes) {
            const Expr distance = math::abs(key - batch.position.unsqueezed(-1));
            score = apply("fma", {perHead(plan_.args.slopes, kF32, p_.slopeStride), -distance, score});
        }
        if (p_.has(kMask | kBias)) {
            const Dtype dtype = p_.has(kMask) ? INFINI_DTYPE_BOOL : dtypeFor(with.biasType);
            const Buffer mask =
                maskAt(batch, key, plan_.args.variant.mask, dtype, with.mask, p_.capacity, with.maskKeyStride);
            isVisible = isVisible && (p_.has(kMask) ? Expr(mask) : notEqual(mask, kHiddenScore));
            if (p_.has(kBias)) score = score + mask;
        }
        if (p_.has(kTreeMask)) {
            const Expr column = key - batch.firstNew.unsqueezed(-1);
            const Buffer tree = maskAt(batch, column, plan_.args.variant.treeMask, INFINI_DTYPE_BOOL, with.treeMask,
                                       with.treeWidth, with.treeKeyStride);
            isVisible = isVisible && (column < 0 || column >= with.treeWidth || tree);
        }
        if (p_.has(kScoreModifier)) { // A step of its own, which leaves room for its tensors.
            assign(scores, score);
            assign(scores, modified(batch, scores, key));
            score = scores;
        }
        assign(scores, where(isVisible, score, kHiddenScore));
    }

    Expr modified(const QueryBatch &batch, const Buffer &scores, const Expr &key) const {
        std::vector<Expr> named{scores, batch.position.unsqueezed(-1), key, iota(plan_, heads_, 2),
                                batch.sequence.unsqueezed(-1)};
        const Buffer parameters = plan_.argument(plan_.args.variant.modifierValues, p_.modifier->parameters);
        for (int64_t row = 0; row < parameters.extent(0); ++row)
            named.emplace_back(parameters.select(0, row).unsqueezed(-1).unsqueezed(-1));
        return expr::substitute(p_.modifier->tree, named);
    }

    // Indices are clamped, so a broadcast axis needs one element.
    Buffer maskAt(const QueryBatch &batch, const Expr &column, const void *const &data, Dtype dtype,
                  const Strides &strides, int64_t width, int64_t columnStride) const {
        Tensor layout = layoutOfRows(dtype, strides, width);
        layout.strides[3] = columnStride;
        for (int d = 0; d < layout.rank(); ++d) layout.shape[d] = layout.strides[d] != 0 ? layout.shape[d] : 1;
        return gather(plan_.argument(data, layout),
                      {batch.sequence.unsqueezed(-1), iota(plan_, heads_, 2), batch.token.unsqueezed(-1), column});
    }

    // A row that saw no key is 0.
    void finish(const QueryBatch &batch, const SoftmaxState &state) const {
        const Expr mean = state.acc / state.total;
        scatter(primitives::Scatter::kStore, rowsOf(plan_.args.out, p_.out, p_.valueDim), indicesOf(batch),
                where(equal(state.total, 0), 0, p_.has(kKvScales) ? mean * vScales_ : mean));
        if (!p_.has(kLse)) return;
        scatter(primitives::Scatter::kStore,
                plan_.argument(plan_.args.variant.lse, layoutOfRows(kF32, p_.variants.lse, 1)), indicesOf(batch),
                state.maximum + math::log(state.total));
    }

    // One step of the online softmax, which turns the scores into weights.
    void accumulate(const SoftmaxState &state, const Buffer &scores, const Buffer &v) const {
        const Expr greatest = maximum(state.maximum, maxAlong(scores, -1, kF32));
        const Buffer decay = evaluate(math::exp(state.maximum - greatest), kF32);
        assign(state.maximum, greatest);
        assign(scores, math::exp(scores - state.maximum));
        assign(state.total, state.total * decay + sumAlong(scores, -1, kF32));
        assign(state.acc, state.acc * decay + multiply(scores, v));
    }

    // Both as F32 [tile, KV head, key, dim]. Unused values become 0, since a weight of 0 would not remove a NaN.
    std::pair<Buffer, Buffer> loadKv(const QueryBatch &batch, const Expr &key) const {
        const Buffer firstUsed = batch.firstKey.slice(-1, 0, 1);
        const std::vector<Expr> place = placeOf(batch, maximum(key, firstUsed));
        const auto load = [&](const void *const &data, const Strides &strides, int64_t dim) {
            const Dims shape{p_.pages, int64_t{p_.kvHeads} * std::max(p_.headsInSlots, 1), p_.pageSize, dim};
            const Dims steps{p_.has(kPackedKeys) ? 0 : strides.outer, strides.head, strides.token, 1};
            const Buffer heads =
                gather(plan_.argument(data, {p_.has(kF8Cache) ? INFINI_DTYPE_U8 : p_.dtype, shape, steps}), place);
            return p_.has(kF8Cache) ? cache::decodedF8(heads) : Expr(heads);
        };
        const Buffer isUsed = evaluate(key >= firstUsed && key < batch.keys, INFINI_DTYPE_BOOL).unsqueezed(-1);
        return {asBuffer(load(plan_.args.k, p_.k, p_.headDim), kF32),
                evaluate(where(isUsed, load(plan_.args.v, p_.v, p_.valueDim), 0), kF32)};
    }

    // The page, head and row of each key.
    std::vector<Expr> placeOf(const QueryBatch &batch, const Expr &key) const {
        const Expr head = iota(plan_, p_.kvHeads, 1);
        if (p_.has(kPackedKeys)) return {0, head, gather(firstKey_, {batch.sequence}) + key};
        if (!p_.tables.isPresent()) return {batch.sequence, head, key};
        if (p_.headsInSlots == 0)
            return {gather(tables_, {batch.sequence, floorDivide(key, p_.pageSize)}), head, key % p_.pageSize};
        const Buffer entry = gather(tables_, {batch.sequence, key});
        const Buffer slot = evaluate(floorDivide(entry, p_.headsInSlots), kI64);
        return {floorDivide(slot, p_.pageSize), head + entry % p_.headsInSlots, slot % p_.pageSize};
    }

    // A GEMM may add the terms of a dot product one after another, which over a wide head loses digits of F32.
    Buffer dotProducts(const Buffer &q, const Buffer &k) const {
        const int64_t step = p_.dtype == kF32 ? 128 : p_.headDim;
        const auto partFrom = [&](int64_t first) {
            const int64_t size = std::min(step, p_.headDim - first);
            return multiply(q.slice(-1, first, size), k.slice(-1, first, size).transposed());
        };
        Buffer sums = partFrom(0);
        for (int64_t first = step; first < p_.headDim; first += step) assign(sums, sums + partFrom(first));
        return sums;
    }

    // [tile, head, query, n] @ [tile, KV head, n, m]. The heads of a group are rows of one GEMM.
    Buffer multiply(const Buffer &rows, const Buffer &kv) const {
        const Buffer grouped = rows.unflattened(1, {p_.kvHeads, p_.group}).flattened(2, 3);
        return matmul(grouped, kv, kF32).reshaped(rows.narrowed(-1, kv.extent(-1)).shape);
    }

    static Dtype dtypeFor(RealType type) {
        return type == RealType::kF32 ? kF32 : (type == RealType::kF16 ? kF16 : kBF16);
    }

    Expr perHead(const void *const &data, Dtype dtype, int64_t stride) const {
        return plan_.argument(data, {dtype, {heads_, 1, 1}, {stride, 0, 0}});
    }

    // Tensors that are indexed as q is, and where a batch's rows are in them.
    Tensor layoutOfRows(Dtype dtype, const Strides &strides, int64_t width) const {
        const int64_t outer = p_.queryStarts.isPresent() ? 1 : p_.sequences;
        return {
            dtype, {outer, heads_, p_.queries, width}, {strides.outer, strides.head, strides.token, width > 1 ? 1 : 0}};
    }
    template <class T> Buffer rowsOf(T *const &data, const Strides &strides, int64_t dim) const {
        return plan_.argument(data, layoutOfRows(p_.dtype, strides, dim));
    }
    std::vector<Expr> indicesOf(const QueryBatch &batch) const {
        return {p_.queryStarts.isPresent() ? Expr(0) : Expr(batch.sequence), iota(plan_, heads_, 1), batch.token};
    }

    BuilderFor<Problem> &plan_;
    const Problem &p_;
    const DecomposedTiling tiling_;
    const int64_t heads_;
    Buffer firstKey_, keys_, firstQuery_, queries_; // [sequence]
    Buffer tables_, kScales_, vScales_;
};

void decompose(BuilderFor<Problem> &plan, const Problem &problem) { DecomposedAttention(plan, problem).build(); }

} // namespace
} // namespace infini::attention

DECOMPOSITION(attention, Problem)
