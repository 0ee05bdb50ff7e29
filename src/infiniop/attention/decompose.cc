// Attention from the primitives: an online softmax over tiles of queries and of keys. The host knows no length, so the
// loops cover every query and key that the shapes allow, and masks remove the rest.
#include "infiniop/attention/attention.h"
#include "infiniop/attention/lists.h"

#include <limits>

namespace infini::attention {
namespace {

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
    Buffer token;    // In q and out; -1 for a query that the tile lacks.
    Buffer position; // Of the query's own token among the keys.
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
        } else {
            plan_.fill(keys_, p_.capacity);
        }
        if (p_.queryStarts.isPresent()) {
            const Buffer starts = plan_.argument(plan_.args.queryStarts, layoutOf(p_.queryStarts, p_.sequences + 1));
            const Buffer firsts = starts.slice(0, 0, p_.sequences), ends = starts.slice(0, 1, p_.sequences);
            requireSegments(p_.queryStarts.range, firsts, ends);
            const Expr first = clamp(firsts, 0, p_.queries);
            assign({firstQuery_, queries_}, {first, clamp(ends, 0, p_.queries) - first});
        } else {
            plan_.fill(firstQuery_);
            plan_.fill(queries_, p_.queries);
        }
        if (!p_.tables.isPresent()) return;
        const int64_t width = p_.headsInSlots != 0 ? p_.capacity : ceilDiv(p_.capacity, p_.pageSize);
        tables_ = plan_.argument(plan_.args.tables, layoutOf(p_.tables, p_.sequences, width, p_.tablePitch));
        if (p_.headsInSlots != 0) return;
        const Expr pagesInUse = floorDivide(keys_.unsqueezed(1) + (p_.pageSize - 1), p_.pageSize);
        requirePages(p_.tables.range, tables_, 0, where(queries_.unsqueezed(1) > 0, pagesInUse, 0));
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
        return {sequence, keys,
                evaluate(where(query >= 0 && query < queries, gather(firstQuery_, {sequence}) + query, -1), kI64),
                evaluate(keys - queries + query, kI64)};
    }

    void attend(const QueryBatch &batch) const {
        const Buffer q = asBuffer(gather(rowsOf(plan_.args.q, p_.q, p_.headDim), indicesOf(batch)), kF32);
        const auto perRow = [&](Dtype dtype, int64_t width) {
            return plan_.temporary(dtype, q.narrowed(-1, width).shape);
        };
        const SoftmaxState state{perRow(kF32, 1), perRow(kF64, 1), perRow(kF64, p_.valueDim)};
        assign(state.maximum, std::numeric_limits<float>::lowest()); // So that a masked score minus it is not NaN.
        plan_.fill(state.total);
        plan_.fill(state.acc);

        plan_.repeat(ceilDiv(p_.capacity, tiling_.keys), [&](const Slice &turn) {
            const Expr key = startOf(turn) * tiling_.keys + iota(plan_, tiling_.keys);
            const auto [k, v] = loadKv(batch, key);
            const Buffer scores = multiply(q, k.transposed());
            assign(scores,
                   where(isVisible(batch, key), score(batch, scores, key), -std::numeric_limits<double>::infinity()));
            accumulate(state, scores, v);
        });
        finish(batch, state);
    }

    // The score, mask and finish steps. Scores are [tile, head, query, key].

    Expr score(const QueryBatch &batch, const Expr &dot, const Expr &key) const {
        Expr scaled = dot * p_.scale;
        if (!p_.hasSlopes) return scaled;
        const Buffer slopes = plan_.argument(plan_.args.slopes, {kF32, {heads_, 1, 1}, {p_.slopeStride, 0, 0}});
        return apply("fma", {slopes, key - batch.position.unsqueezed(-1), scaled});
    }

    Expr isVisible(const QueryBatch &batch, const Expr &key) const {
        return p_.causal ? key <= batch.position.unsqueezed(-1) : key < batch.keys.unsqueezed(-1);
    }

    // A row that saw no key is 0.
    void finish(const QueryBatch &batch, const SoftmaxState &state) const {
        scatter(primitives::Scatter::kStore, rowsOf(plan_.args.out, p_.out, p_.valueDim), indicesOf(batch),
                where(equal(state.total, 0), 0, state.acc / state.total));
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
        const std::vector<Expr> place = placeOf(batch, key);
        const auto load = [&](const void *const &data, const Strides &strides, int64_t dim) {
            const Dims shape{p_.pages, int64_t{p_.kvHeads} * std::max(p_.headsInSlots, 1), p_.pageSize, dim};
            return gather(plan_.argument(data, {p_.dtype, shape, {strides.outer, strides.head, strides.token, 1}}),
                          place);
        };
        const Buffer isUsed = evaluate(key < batch.keys, INFINI_DTYPE_BOOL).unsqueezed(-1);
        return {asBuffer(load(plan_.args.k, p_.k, p_.headDim), kF32),
                evaluate(where(isUsed, load(plan_.args.v, p_.v, p_.valueDim), 0), kF32)};
    }

    // The page, head and row of each key.
    std::vector<Expr> placeOf(const QueryBatch &batch, const Expr &key) const {
        const Expr head = iota(plan_, p_.kvHeads, 1);
        if (!p_.tables.isPresent()) return {batch.sequence, head, key};
        if (p_.headsInSlots == 0)
            return {gather(tables_, {batch.sequence, floorDivide(key, p_.pageSize)}), head, key % p_.pageSize};
        const Buffer entry = gather(tables_, {batch.sequence, key});
        const Buffer slot = evaluate(floorDivide(entry, p_.headsInSlots), kI64);
        return {floorDivide(slot, p_.pageSize), head + entry % p_.headsInSlots, slot % p_.pageSize};
    }

    // [tile, head, query, n] @ [tile, KV head, n, m]. The heads of a group are rows of one GEMM.
    Buffer multiply(const Buffer &rows, const Buffer &kv) const {
        const Buffer grouped = rows.unflattened(1, {p_.kvHeads, p_.group}).flattened(2, 3);
        return matmul(grouped, kv, kF32).reshaped(rows.narrowed(-1, kv.extent(-1)).shape);
    }

    // q or out, and where a batch's rows are in them.
    template <class T> Buffer rowsOf(T *const &data, const Strides &strides, int64_t dim) const {
        const int64_t outer = p_.queryStarts.isPresent() ? 1 : p_.sequences;
        return plan_.argument(
            data, {p_.dtype, {outer, heads_, p_.queries, dim}, {strides.outer, strides.head, strides.token, 1}});
    }
    std::vector<Expr> indicesOf(const QueryBatch &batch) const {
        return {p_.queryStarts.isPresent() ? Expr(0) : Expr(batch.sequence), iota(plan_, heads_, 1), batch.token};
    }

    BuilderFor<Problem> &plan_;
    const Problem &p_;
    const DecomposedTiling tiling_;
    const int64_t heads_;
    Buffer keys_, firstQuery_, queries_; // [sequence]
    Buffer tables_;
};

void decompose(BuilderFor<Problem> &plan, const Problem &problem) { DecomposedAttention(plan, problem).build(); }

} // namespace

Plan<Args> planDecomposed(const Device &device, const Problem &problem) {
    BuilderFor<Problem> plan(device);
    decompose(plan, problem);
    return plan.finish();
}

} // namespace infini::attention

DECOMPOSITION(attention, Problem)
