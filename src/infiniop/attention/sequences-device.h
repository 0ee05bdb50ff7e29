// Where a run's queries and keys are. Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"

namespace infini::attention {

struct Args {
    void *out;
    const void *q, *k, *v;
    const void *lengths, *tables, *queryStarts; // Each only if the Geometry has it.
    const void *slopes;
};

// The last dimension is dense. `outer` steps through the sequences of q and out, and through the pages of k and v.
struct Strides {
    long long outer, head, token;

    long long of(long long outerIndex, long long headIndex, long long tokenIndex) const {
        return outerIndex * outer + headIndex * head + tokenIndex * token;
    }
};

struct IndexList {
    IndexType type;
    long long stride;
    IndexRange range = {};

    bool isPresent() const { return type.bytes != 0; }
    long long at(const void *data, long long i, long long start = 0) const {
        return readIndex(data, start + i * stride, type);
    }
};

// The query heads of a group read the same keys, so they are worked on together: a sequence has one *row* for each
// of its queries and each head of the group, with the heads running fastest.
struct Sequence {
    int index;
    int firstQuery, queries;
    int keys;
};

// Some rows of a sequence.
struct RowTile {
    Sequence sequence;
    int firstRow, rows;
};

// A dense cache is a paged one in which each sequence has one page. Every index that comes from device memory is
// clamped here, so that no kernel leaves its tensors even if it is a fault.
struct Geometry {
    int sequences;
    int queries; // Of each sequence; or with queryStarts, of all together.
    int pages, pageSize;
    int capacity; // The most keys that a sequence can have; without lengths, each has that many.
    int kvHeads, group;
    int headDim, valueDim;
    Strides out, q, k, v;
    IndexList lengths, tables, queryStarts;
    long long tablePitch;
    long long slopeStride;
    bool hasSlopes, causal;
    float scale;
    // Unless this is 0, the tables have an entry for each key: its slot times this, plus a number to add to its KV
    // head.
    int headsInSlots;

    static int clamped(long long value, int least, int most) {
        return static_cast<int>(value < least ? least : (value > most ? most : value));
    }

    int keysOf(const Args &args, int index) const {
        return lengths.isPresent() ? clamped(lengths.at(args.lengths, index), 0, capacity) : capacity;
    }
    int firstQueryOf(const Args &args, int index) const {
        return clamped(queryStarts.at(args.queryStarts, index), 0, queries);
    }

    Sequence sequenceAt(const Args &args, int index) const {
        if (!queryStarts.isPresent()) return {index, 0, queries, keysOf(args, index)};
        const int first = firstQueryOf(args, index);
        return {index, first, clamped(firstQueryOf(args, index + 1) - first, 0, queries), keysOf(args, index)};
    }

    void checkSequence(const Args &args, int index) const {
        if (lengths.isPresent()) lengths.range.require(lengths.at(args.lengths, index));
        if (queryStarts.isPresent())
            queryStarts.range.requireSegment(queryStarts.at(args.queryStarts, index),
                                             queryStarts.at(args.queryStarts, index + 1));
    }

    // Those of the pages in use whose entries are `first`, and so on in steps.
    void checkPages(const Args &args, int index, int first, int step) const {
        if (!tables.isPresent() || headsInSlots != 0) return;
        const Sequence sequence = sequenceAt(args, index);
        for (long long entry = first; sequence.queries > 0 && entry * pageSize < sequence.keys; entry += step)
            tables.range.require(tables.at(args.tables, entry, index * tablePitch));
    }

    // The page that holds a sequence's keys from `entry * pageSize` on. kChecks stands in for checkPages() on a GPU.
    template <bool kChecks = false> int pageOf(const Args &args, int sequence, int entry) const {
        if (!tables.isPresent()) return sequence;
        const long long page = tables.at(args.tables, entry, sequence * tablePitch);
        if constexpr (kChecks) return tables.range.admits(page) ? static_cast<int>(page) : 0;
        return clamped(page, 0, pages - 1);
    }

    struct Place {
        int page, head, row;
    };
    // With headsInSlots.
    Place listedPlaceOf(const Args &args, int sequence, int kvHead, int key) const {
        const int entry =
            clamped(tables.at(args.tables, key, sequence * tablePitch), 0, pages * pageSize * headsInSlots - 1);
        return {entry / headsInSlots / pageSize, kvHead + entry % headsInSlots, entry / headsInSlots % pageSize};
    }

    // In q or in out.
    long long offsetOfRow(const Strides &strides, const Sequence &sequence, int kvHead, int row) const {
        return strides.of(sequence.index, kvHead * group + row % group, sequence.firstQuery + row / group);
    }

    // The index that a row's own token has among the keys.
    int positionOf(const Sequence &sequence, int row) const { return sequence.keys - sequence.queries + row / group; }
    // How many keys a row sees.
    int visibleTo(const Sequence &sequence, int row) const {
        return causal ? clamped(positionOf(sequence, row) + 1, 0, sequence.keys) : sequence.keys;
    }
    int visibleTo(const RowTile &tile) const { return visibleTo(tile.sequence, tile.firstRow + tile.rows - 1); }

    float slopeOf(const Args &args, int kvHead, int row) const {
        return hasSlopes ? static_cast<const float *>(args.slopes)[(kvHead * group + row % group) * slopeStride] : 0;
    }
};

// Numbers the tiles of all sequences, without knowing their lengths beforehand. Some numbers are left over, and have
// no rows. In a sequence the last tile comes first, since it sees the most keys.
struct RowTiles {
    int rowsPerTile;

    long long count(const Geometry &g) const {
        if (g.queryStarts.isPresent()) return g.queries * g.group / rowsPerTile + static_cast<long long>(g.sequences);
        return static_cast<long long>(g.sequences) * tilesFor(g.queries * g.group);
    }

    RowTile at(const Geometry &g, const Args &args, long long number) const {
        int index = 0;
        if (g.queryStarts.isPresent()) {
            const auto firstNumber = [&](int i) {
                return g.firstQueryOf(args, i) * g.group / rowsPerTile + static_cast<long long>(i);
            };
            for (int end = g.sequences; end - index > 1;) {
                const int middle = index + (end - index) / 2;
                (firstNumber(middle) <= number ? index : end) = middle;
            }
            number -= firstNumber(index);
        } else {
            index = static_cast<int>(number / tilesFor(g.queries * g.group));
            number %= tilesFor(g.queries * g.group);
        }
        const Sequence sequence = g.sequenceAt(args, index);
        const int rows = sequence.queries * g.group;
        if (number < 0 || number >= tilesFor(rows)) return {sequence, 0, 0};
        const int firstRow = (tilesFor(rows) - 1 - static_cast<int>(number)) * rowsPerTile;
        return {sequence, firstRow, Geometry::clamped(rows - firstRow, 0, rowsPerTile)};
    }

    int tilesFor(int rows) const { return (rows + rowsPerTile - 1) / rowsPerTile; }
};

} // namespace infini::attention
