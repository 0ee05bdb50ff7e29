// Where a run's queries and keys are. Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"
#include "infiniop/attention/variants-device.h"

namespace infini::attention {

struct Args {
    void *out;
    const void *q, *k, *v;
    const void *lengths, *tables, *queryStarts; // Each only if the Geometry has it.
    const void *slopes;
    VariantArgs variant;
};

// The last dimension is dense. `outer` steps through the sequences of q and out, and through the pages of k and v.
struct Strides {
    long long outer, head, token;

    long long of(long long outerIndex, long long headIndex, long long tokenIndex) const {
        return outerIndex * outer + headIndex * head + tokenIndex * token;
    }
};

// Divides numbers from 0 to 2^31 - 1 by a multiplication. A division takes a GPU's thread twenty instructions.
struct IntDivisor {
    int value;
    unsigned multiplier;
    int shift;

    static IntDivisor of(int value) {
        int shift = 31;
        while (1LL << (shift - 31) < value) ++shift;
        return {value, value > 0 ? static_cast<unsigned>(((1ULL << shift) - 1) / value + 1) : 0, shift};
    }
    int quotientOf(int n) const {
        return static_cast<int>(static_cast<unsigned long long>(multiplier) * static_cast<unsigned>(n) >> shift);
    }
    int remainderOf(int n) const { return n - quotientOf(n) * value; }
};

template <class Integer> int clamped(Integer value, int least, int most) {
    return static_cast<int>(value < least ? least : (value > most ? most : value));
}

struct Segment {
    int first, count;
};

struct IndexList {
    IndexType type;
    long long stride;
    IndexRange range = {};

    bool isPresent() const { return type.bytes != 0; }
    long long at(const void *data, long long i, long long start = 0) const {
#ifdef __CUDA_ARCH__
        // The usual dtype in few instructions, since all of a kernel waits for these reads.
        if (__builtin_expect(type.bytes == 4 && type.isSigned, 1))
            return static_cast<const int *>(data)[start + i * stride];
#endif
        return readIndex(data, start + i * stride, type);
    }

    // Of a list of cumulative lengths, kept within `most`.
    template <bool kChecks> Segment segmentAt(const void *data, int i, int most) const {
        const long long first = at(data, i), end = at(data, i + 1);
        if constexpr (kChecks) range.requireSegment(first, end);
        const int start = clamped(first, 0, most);
        return {start, clamped(end, start, most) - start};
    }
};

// The variants of a problem, and their sizes and layouts.
struct Variants {
    static constexpr int kUnlimited = 1 << 30;

    unsigned on = kPlain;
    int keysBefore = kUnlimited, keysAfter = kUnlimited; // Of a window, without the row's own.
    int chunk = 0;
    float softcap = 0;
    RealType biasType = RealType::kF32, sinkType = RealType::kF32;
    int treeWidth = 0; // How many new tokens the tree mask covers.
    // These three are indexed as q is. The tree mask is the same for all heads.
    Strides lse = {}, mask = {}, treeMask = {};
    long long maskKeyStride = 0, treeKeyStride = 0;
    long long sinkStride = 0, kScaleStride = 0, vScaleStride = 0; // From head to head.
    long long parameterStride = 0, parameterHeadStride = 0;       // Of a score modifier's values.
    // Packed keys have no tables. Each token starts a page that runs to the end of the tensor, so k.outer == k.token.
    IndexList keyStarts = {};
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
    IntDivisor byGroup = IntDivisor::of(group), byPageSize = IntDivisor::of(pageSize);
    Strides out, q, k, v;
    IndexList lengths, tables, queryStarts;
    long long tablePitch;
    long long slopeStride;
    bool hasSlopes, causal;
    float scale;
    // Unless this is 0, the tables have an entry for each key: its slot times this, plus a number to add to its KV
    // head.
    int headsInSlots;
    Variants variants = {};

    template <unsigned kMay = kAnyVariant> bool has(unsigned anyOf) const {
        return (kMay & anyOf) != 0 && (variants.on & anyOf) != 0;
    }

    // With kPackedKeys: the token of k and v at which a sequence starts.
    int firstKeyOf(const Args &args, int index) const {
        return clamped(variants.keyStarts.at(args.variant.keyStarts, index), 0, pageSize);
    }
    int firstQueryOf(const Args &args, int index) const {
        return clamped(queryStarts.at(args.queryStarts, index), 0, queries);
    }

    // With kChecks, an index that has to be clamped is a fault.
    template <unsigned kMay = kPlain, bool kChecks = false> Sequence sequenceAt(const Args &args, int index) const {
        Sequence sequence{index, 0, queries, capacity};
        if (lengths.isPresent()) {
            const long long length = lengths.at(args.lengths, index);
            if constexpr (kChecks) lengths.range.require(length);
            sequence.keys = clamped(length, 0, capacity);
        }
        if (has<kMay>(kPackedKeys)) {
            const Segment keys = variants.keyStarts.segmentAt<kChecks>(args.variant.keyStarts, index, pageSize);
            if constexpr (kChecks) lengths.range.require(keys.count);
            sequence.keys = clamped(keys.count, 0, capacity);
        }
        if (queryStarts.isPresent()) {
            const Segment own = queryStarts.segmentAt<kChecks>(args.queryStarts, index, queries);
            sequence.firstQuery = own.first;
            sequence.queries = own.count;
        }
        return sequence;
    }

    // Those in use.
    template <unsigned kMay = kPlain> void checkPages(const Args &args, const Sequence &sequence) const {
        if (!tables.isPresent() || headsInSlots != 0 || sequence.queries == 0) return;
        for (long long entry = rangeOf<kMay>(sequence, 0).first / pageSize; entry * pageSize < sequence.keys; ++entry)
            tables.range.require(tables.at(args.tables, entry, sequence.index * tablePitch));
    }

    // The page that holds a sequence's keys from `entry * pageSize` on. kChecks stands in for checkPages() on a GPU.
    template <bool kChecks = false, unsigned kMay = kPlain>
    int pageOf(const Args &args, int sequence, int entry) const {
        if (has<kMay>(kPackedKeys)) return firstKeyOf(args, sequence);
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
        const int slot = entry / headsInSlots;
        return {byPageSize.quotientOf(slot), kvHead + entry % headsInSlots, byPageSize.remainderOf(slot)};
    }

    int headOf(int kvHead, int row) const { return kvHead * group + byGroup.remainderOf(row); }

    // In q or in out.
    long long offsetOfRow(const Strides &strides, const Sequence &sequence, int kvHead, int row) const {
        return strides.of(sequence.index, headOf(kvHead, row), sequence.firstQuery + byGroup.quotientOf(row));
    }

    // The index that a row's own token has among the keys.
    int positionOf(const Sequence &sequence, int row) const {
        return sequence.keys - sequence.queries + byGroup.quotientOf(row);
    }
    // How many keys a row sees.
    int visibleTo(const Sequence &sequence, int row) const {
        return causal ? clamped(positionOf(sequence, row) + 1, 0, sequence.keys) : sequence.keys;
    }
    int visibleTo(const RowTile &tile) const { return visibleTo(tile.sequence, tile.firstRow + tile.rows - 1); }

    float slopeOf(const Args &args, int kvHead, int row) const {
        return hasSlopes ? static_cast<const float *>(args.slopes)[headOf(kvHead, row) * slopeStride] : 0;
    }

    // The keys that causality, the window and the chunks leave a row. Neither bound falls from one row to the next.
    // No kernel may look up the page of a key before the range of row 0, or let such a key's value reach a sum.
    template <unsigned kMay> KeyRange rangeOf(const Sequence &sequence, int row) const {
        const int position = positionOf(sequence, row);
        KeyRange range{0, visibleTo(sequence, row)};
        if (has<kMay>(kWindow))
            range = {clamped(position - variants.keysBefore, 0, range.end),
                     clamped(position + 1LL + variants.keysAfter, 0, range.end)};
        if (has<kMay>(kChunks)) {
            if (position < 0) return {0, 0};
            const int start = position - position % variants.chunk;
            range = {clamped(start, range.first, range.end), clamped(start + variants.chunk, 0, range.end)};
        }
        return range;
    }
    // The keys that any of a tile's rows has in its range.
    template <unsigned kMay> KeyRange rangeOf(const RowTile &tile) const {
        return {rangeOf<kMay>(tile.sequence, tile.firstRow).first,
                rangeOf<kMay>(tile.sequence, tile.firstRow + tile.rows - 1).end};
    }
    // Those that all have.
    template <unsigned kMay> KeyRange commonRangeOf(const RowTile &tile) const {
        const int end = rangeOf<kMay>(tile.sequence, tile.firstRow).end;
        return {clamped(rangeOf<kMay>(tile.sequence, tile.firstRow + tile.rows - 1).first, 0, end), end};
    }

    template <unsigned kMay>
    RowScores<kMay> scoresOf(const Args &args, const Sequence &sequence, int kvHead, int row) const {
        const Variants &with = variants;
        // In other orders ptxas waits for wgmma's P V too early, and overlaps less of the softmax with it.
        RowScores<kMay> scores{};
        scores.slope = slopeOf(args, kvHead, row);
        scores.position = positionOf(sequence, row);
        scores.range = rangeOf<kMay>(sequence, row);
        scores.scale = scale * kScaleOf<kMay>(args, kvHead);
        scores.softcap = with.softcap;
        if (has<kMay>(kMask | kBias)) {
            const auto *data = static_cast<const unsigned char *>(args.variant.mask);
            const long long offset = offsetOfRow(with.mask, sequence, kvHead, row);
            if (has<kMay>(kMask)) scores.mask = data + offset;
            if (has<kMay>(kBias)) scores.bias = data + offset * (with.biasType == RealType::kF32 ? 4 : 2);
            scores.biasType = with.biasType;
            scores.maskStride = with.maskKeyStride;
        }
        if (has<kMay>(kTreeMask)) {
            const int firstNew = sequence.keys - sequence.queries;
            scores.treeMask = static_cast<const unsigned char *>(args.variant.treeMask) +
                              offsetOfRow(with.treeMask, sequence, kvHead, row);
            scores.treeKeys = {firstNew, firstNew + with.treeWidth};
            scores.treeStride = with.treeKeyStride;
        }
        return scores;
    }

    // What the cache's elements are multiplied by. That of v can wait for the epilogue.
    template <unsigned kMay> float kScaleOf(const Args &args, int kvHead) const {
        return scaleAt<kMay>(args.variant.kScale, kvHead * variants.kScaleStride);
    }
    template <unsigned kMay> float vScaleOf(const Args &args, int kvHead) const {
        return scaleAt<kMay>(args.variant.vScale, kvHead * variants.vScaleStride);
    }
    template <unsigned kMay> float scaleAt(const void *scales, long long offset) const {
        return has<kMay>(kKvScales) && scales != nullptr ? static_cast<const float *>(scales)[offset] : 1;
    }

    // The score of one more key, whose value is 0. A row counts it once, however its keys are split.
    template <unsigned kMay> float sinkOf(const Args &args, int kvHead, int row) const {
        if (!has<kMay>(kSinks)) return hiddenScore();
        return readReal(args.variant.sinks, headOf(kvHead, row) * variants.sinkStride, variants.sinkType);
    }
    // With kLse: where log(sum(exp(score))) goes.
    float &lseOf(const Args &args, const Sequence &sequence, int kvHead, int row) const {
        return static_cast<float *>(args.variant.lse)[offsetOfRow(variants.lse, sequence, kvHead, row)];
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

    // Numbers are unsigned.
    template <class Number> Number firstNumberOf(const Geometry &g, int index, int firstQuery) const {
        if (!g.queryStarts.isPresent()) return static_cast<Number>(index) * tilesFor(g.queries * g.group);
        return static_cast<Number>(firstQuery * g.group) / rowsPerTile + index;
    }

    // The sequence that has a number. lastAtMost(value, count, keyAt) searches ascending keys.
    template <class Number, class Search>
    int ownerOf(const Geometry &g, const Args &args, Number number, Search lastAtMost) const {
        if (!g.queryStarts.isPresent()) return static_cast<int>(number / tilesFor(g.queries * g.group));
        return lastAtMost(number, g.sequences,
                          [&](int i) { return firstNumberOf<Number>(g, i, g.firstQueryOf(args, i)); });
    }

    RowTile of(const Geometry &g, const Sequence &sequence, int number) const {
        const int rows = sequence.queries * g.group, firstRow = (tilesFor(rows) - 1 - number) * rowsPerTile;
        return {sequence, firstRow, clamped(rows - firstRow, 0, rowsPerTile)};
    }

    int tilesFor(int rows) const {
        return static_cast<int>(static_cast<unsigned>(rows + rowsPerTile - 1) / rowsPerTile);
    }
};

} // namespace infini::attention
