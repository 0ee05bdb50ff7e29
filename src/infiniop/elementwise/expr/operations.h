// The other primitives in the notation of arrays. Unlike an Expr, each adds its steps at once. Any operand may be
// empty.
#pragma once

#include "infiniop/core/primitives.h"
#include "infiniop/elementwise/expr/expr.h"

namespace infini {

// Decompositions cut what could grow faster than their operands into tiles of about this many elements.
inline constexpr int64_t kTileElements = int64_t{1} << 20;
// How many of `extent` items, each of so many elements, make such a tile.
inline int64_t tileSizeFor(int64_t extent, int64_t elementsEach) {
    return std::clamp<int64_t>(kTileElements / std::max<int64_t>(elementsEach, 1), 1, std::max<int64_t>(extent, 1));
}

// In F32, F64 or I64. The axis stays, with an extent of 1. The maximum of nothing is the lowest value there is.
Buffer sumAlong(const Expr &x, int axis, Dtype dtype);
Buffer maxAlong(const Expr &x, int axis, Dtype dtype);

// Running totals, each with its own element. Integers go through F64, so their totals must stay below 2^53.
Buffer scanAlong(primitives::Scan::Operation operation, const Expr &x, int axis, Dtype dtype);

// The I64 positions that put the integer keys of each row in ascending order. Equal keys keep theirs.
Buffer argsort(const Expr &keys);
// An integer that orders the elements of any real dtype but F8, with NaN greatest and -0 equal to 0. `key ^ -1`
// reverses the order.
Expr sortKeyOf(const Buffer &x);

// x[indices...], as NumPy has it: the indices broadcast together, and pick along the first axes. Each is clamped to its
// axis, so an invalid one needs require(), or a mask on the result. Without any element to pick, the result is zeros.
Buffer gather(const Buffer &x, const std::vector<Expr> &indices);
// y[indices...] takes the updates, which broadcast and are converted to its dtype. An index outside its axis is
// skipped.
void scatter(primitives::Scatter::Operation operation, const Buffer &y, const std::vector<Expr> &indices,
             const Expr &updates);

// The `count` elements at each address, which is a multiple of their size: [addresses..., count].
Buffer gatherFromAddresses(const Expr &addresses, Dtype dtype, int64_t count);

// Reports an index that the range refuses, among those where `used` holds. The CPU stops the run there; a GPU goes on.
void require(const IndexRange &range, const Expr &indices, const Expr &used = 1);
// For the bounds of segments, as IndexRange::requireSegment has them.
void requireSegments(const IndexRange &range, const Expr &firsts, const Expr &ends);

// c = alpha * a @ b + beta * c in the dtype of c, which the others are converted to. Leading axes broadcast.
void matmulInto(const Buffer &c, const Expr &a, const Expr &b, float alpha = 1, float beta = 0);
Buffer matmul(const Expr &a, const Expr &b, Dtype dtype);

} // namespace infini
