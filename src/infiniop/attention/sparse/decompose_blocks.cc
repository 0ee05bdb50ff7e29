// NSA's compression and selection of blocks, from the primitives.
#include "infiniop/attention/lists.h"
#include "infiniop/attention/sparse/sparse.h"

#include <limits>

namespace infini::sparse {
namespace {

// The table and the lengths of some Blocks, after the steps of Blocks::check().
class CheckedBlocks {
public:
    template <class Args>
    CheckedBlocks(PlanBuilder<Args> &plan, const Blocks &blocks, bool lastOnly)
        : b_(blocks),
          tables_(plan.argument(plan.args.lists.tables,
                                layoutOf(b_.tables, b_.sequences, b_.capacity / b_.pageSize, b_.tablePitch))) {
        const Buffer lengths = plan.argument(plan.args.lists.lengths, layoutOf(b_.lengths, b_.sequences));
        require(b_.lengths.range, lengths);
        tokens_ = evaluate(clamp(lengths, 0, b_.capacity), kI64);
        const Expr pagesInUse = floorDivide(tokens_.unsqueezed(1) + (b_.pageSize - 1), b_.pageSize);
        attention::requirePages(b_.tables.range, tables_, lastOnly ? pagesInUse - 1 : Expr(0), pagesInUse);
    }

    Buffer tokensOf(const Expr &sequence) const { return gather(tokens_, {sequence}); }
    Expr sizeOfBlock(const Expr &block, const Expr &tokens) const {
        return clamp(tokens - block * b_.blockSize, 0, b_.blockSize);
    }
    Expr slotOf(const Expr &sequence, const Expr &token) const {
        return gather(tables_, {sequence, floorDivide(token, b_.pageSize)}) * b_.pageSize + token % b_.pageSize;
    }
    // In the compressed cache.
    Buffer rowOf(const Expr &sequence, const Expr &block) const {
        return evaluate(floorDivide(slotOf(sequence, block * b_.blockSize), b_.blockSize), kI64);
    }

private:
    const Blocks &b_;
    Buffer tables_, tokens_;
};

// [row, KV head, dim]
Tensor compressedLayout(Dtype dtype, const Blocks &b, const attention::Strides &strides) {
    return {
        dtype, {int64_t{b.pages} * b.pageSize / b.blockSize, b.kvHeads, kHeadDim}, {strides.outer, strides.head, 1}};
}

void decompose(BuilderFor<Compression> &plan, const TypedCompression &p) {
    const Blocks &b = p.blocks;
    const CheckedBlocks lists(plan, b, p.lastOnly);
    const int64_t blocks = int64_t{b.sequences} * p.blocksPerSequence();
    const int64_t blocksPerPage = b.pageSize / b.blockSize;
    plan.forEachTile(blocks, tileSizeFor(blocks, int64_t{b.blockSize} * b.kvHeads * kHeadDim), [&](const Slice &part) {
        const Expr number = positionsOf(part);
        const Buffer sequence = evaluate(floorDivide(number, p.blocksPerSequence()), kI64);
        const Buffer tokens = lists.tokensOf(sequence);
        const Buffer block = evaluate(
            p.lastOnly ? floorDivide(maximum(tokens - 1, 0), b.blockSize) : number % p.blocksPerSequence(), kI64);
        const Buffer size = evaluate(lists.sizeOfBlock(block, tokens), kI64);
        const Buffer row = lists.rowOf(sequence, block);
        const Buffer divisor = size.unflattened(0, {part.size, 1, 1, 1});
        for (int side = 0; side < 2; ++side) {
            const attention::Strides &strides = p.caches[side];
            const Tensor layout{
                p.dtype, {b.pages, b.pageSize, b.kvHeads, kHeadDim}, {strides.outer, strides.token, strides.head, 1}};
            const Buffer cache =
                plan.argument(plan.args.caches[side], layout).unflattened(1, {blocksPerPage, b.blockSize});
            const Buffer heads = gather(cache, {floorDivide(row, blocksPerPage), row % blocksPerPage});
            const Buffer sums = sumAlong(where(iota(plan, b.blockSize, 2) < divisor, heads, 0), 1, kF32);
            scatter(primitives::Scatter::kStore,
                    plan.argument(plan.args.means[side], compressedLayout(p.dtype, b, p.means[side])),
                    {where(size > 0, row, -1)}, sums.squeezed(1) / divisor.squeezed(1));
        }
    });
}

void listWindows(BuilderFor<Selection> &plan, const Selection &p, const CheckedBlocks &lists) {
    const Blocks &b = p.blocks;
    const Expr sequence = iota(plan, b.sequences, 1);
    const Buffer tokens = lists.tokensOf(sequence);
    const Expr count = minimum(tokens, p.window);
    assign(plan.argument(plan.args.blockCounts, kI32, tokens.shape),
           floorDivide(tokens + (b.blockSize - 1), b.blockSize));
    assign(plan.argument(plan.args.windowCounts, kI32, tokens.shape), count);
    assign(plan.argument(plan.args.windowSlots, kI32, {b.sequences, p.window}),
           lists.slotOf(sequence, tokens - count + iota(plan, p.window)));
}

// Each head's score of each block's mean, as [sequence, head, block].
Buffer scoreBlocks(BuilderFor<Selection> &plan, const TypedSelection &p, const CheckedBlocks &lists,
                   const Slice &sequences) {
    const Blocks &b = p.blocks;
    const Buffer q = plan.argument(plan.args.q, {p.dtype, {b.sequences, p.heads, kHeadDim}, {p.q.outer, p.q.head, 1}});
    const Buffer means = plan.argument(plan.args.means, compressedLayout(p.dtype, b, p.means));
    const Buffer groups = evaluate(q.slice(0, sequences), kF32).unflattened(1, {b.kvHeads, p.heads / b.kvHeads});
    Buffer scores = plan.temporary(kF32, {sequences.size, p.heads, b.mostBlocks()});
    const int64_t perBlock = sequences.size * (int64_t{b.kvHeads} * kHeadDim + p.heads);
    plan.forEachTile(b.mostBlocks(), tileSizeFor(b.mostBlocks(), perBlock), [&](const Slice &blocks) {
        const Buffer rows = lists.rowOf(positionsOf(sequences, 2), positionsOf(blocks));
        const Buffer keys = gather(means, {rows, iota(plan, b.kvHeads, 1)});
        assign(scores.slice(2, blocks), matmul(groups, keys.transposed(), kF32).flattened(1, 2) * p.scale);
    });
    return scores;
}

void decompose(BuilderFor<Selection> &plan, const TypedSelection &p) {
    const Blocks &b = p.blocks;
    const CheckedBlocks lists(plan, b, false);
    listWindows(plan, p, lists);

    const Buffer counts = plan.argument(plan.args.selectedCounts, kI32, {b.sequences, p.heads, 1});
    const Buffer slots = plan.argument(plan.args.selectedSlots, kI32, {b.sequences, p.heads, p.selected, b.blockSize});
    const int64_t perSequence = int64_t{p.heads} * (b.mostBlocks() + kHeadDim);
    plan.forEachTile(b.sequences, tileSizeFor(b.sequences, perSequence), [&](const Slice &sequences) {
        const Expr sequence = positionsOf(sequences, 2);
        const Buffer tokens = lists.tokensOf(sequence);
        const Expr bestFirst =
            where(iota(plan, b.mostBlocks()) * b.blockSize < tokens,
                  sortKeyOf(scoreBlocks(plan, p, lists, sequences)) ^ -1, std::numeric_limits<int64_t>::max());
        const Buffer best = argsort(bestFirst).slice(2, 0, p.selected);
        // In the order of the sequence only the last block is short, so the listed slots have no gap.
        const Buffer chosen = gather(best, {iota(plan, sequences.size, 2), iota(plan, p.heads, 1), argsort(best)});
        assign(counts.slice(0, sequences), sumAlong(lists.sizeOfBlock(chosen, tokens), 2, kI64));
        const Expr slot = lists.rowOf(sequence, chosen).unsqueezed(-1) * b.blockSize + iota(plan, b.blockSize);
        const Expr kvHead = floorDivide(iota(plan, p.heads, 2), p.heads / b.kvHeads);
        assign(slots.slice(0, sequences), slot * b.kvHeads + kvHead);
    });
}

} // namespace
} // namespace infini::sparse

DECOMPOSITION(sparse, TypedCompression)
DECOMPOSITION(sparse, TypedSelection)
