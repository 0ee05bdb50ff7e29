// Lengths and page tables, for the decompositions of this family.
#pragma once

#include "infiniop/attention/sequences-device.h"
#include "infiniop/elementwise/expr/operations.h"

namespace infini::attention {

// [count]
inline Tensor layoutOf(const IndexList &list, int64_t count) { return {dtypeOf(list.type), {count}, {list.stride}}; }

// [rows, width]
inline Tensor layoutOf(const IndexList &tables, int64_t rows, int64_t width, int64_t pitch) {
    return {dtypeOf(tables.type), {rows, width}, {pitch, tables.stride}};
}

// Checks the entries [first, end) of each row of the tables, and no other. The bounds broadcast to [rows, 1].
inline void requirePages(const IndexRange &pages, const Buffer &tables, const Expr &first, const Expr &end) {
    constexpr int64_t kEntriesPerTile = 256;
    tables.plan->forEachTile(tables.extent(1), kEntriesPerTile, [&](const Slice &part) {
        const Expr entry = positionsOf(part);
        require(pages, tables.slice(1, part), entry >= first && entry < end);
    });
}

} // namespace infini::attention
