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

    static int clamped(long long value, int least, int most) {
        return static_cast<int>(value < least ? least : (value > most ? most : value));
    }

    // With kPackedKeys: the token of k and v at which a sequence starts.
    int firstKeyOf(const Args &args, int index) const {
        return clamped(variants.keyStarts.at(args.variant.keyStarts, index), 0, pageSize);
    }
    template <unsigned kMay = kPlain> int keysOf(const Args &args, int index) const {
        if (has<kMay>(kPackedKeys)) return clamped(firstKeyOf(args, index + 1) - firstKeyOf(args, index), 0, capacity);
        return lengths.isPresent() ? clamped(lengths.at(args.lengths, index), 0, capacity) : capacity;
    }
    int firstQueryOf(const Args &args, int index) const {
        return clamped(queryStarts.at(args.queryStarts, index), 0, queries);
    }

    template <unsigned kMay = kPlain> Sequence sequenceAt(const Args &args, int index) const {
        if (!queryStarts.isPresent()) return {index, 0, queries, keysOf<kMay>(args, index)};
        const int first = firstQueryOf(args, index);
        return {index, first, clamped(firstQueryOf(args, index + 1) - first, 0, queries), keysOf<kMay>(args, index)};
    }

    template <unsigned kMay = kPlain> void checkSequence(const Args &args, int index) const {
        if (has<kMay>(kPackedKeys)) {
            const IndexList &starts = variants.keyStarts;
            starts.range.requireSegment(starts.at(args.variant.keyStarts, index),
                                        starts.at(args.variant.keyStarts, index + 1));
            lengths.range.require(clamped(firstKeyOf(args, index + 1) - firstKeyOf(args, index), 0, pageSize));
        }
        if (lengths.isPresent()) lengths.range.require(lengths.at(args.lengths, index));
        if (queryStarts.isPresent())
            queryStarts.range.requireSegment(queryStarts.at(args.queryStarts, index),
                                             queryStarts.at(args.queryStarts, index + 1));
    }

    // Of the pages in use, the one that comes after `first` others, and so on in steps.
    template <unsigned kMay = kPlain> void checkPages(const Args &args, int index, int first, int step) const {
        if (!tables.isPresent() || headsInSlots != 0) return;
        const Sequence sequence = sequenceAt(args, index);
        if (has<kMay>(kWindow | kChunks)) first += rangeOf<kMay>(sequence, 0).first / pageSize;
        for (long long entry = first; sequence.queries > 0 && entry * pageSize < sequence.keys; entry += step)
            tables.range.require(tables.at(args.tables, entry, index * tablePitch));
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
        return readReal(args.variant.sinks, (kvHead * group + row % group) * variants.sinkStride, variants.sinkType);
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

    // Number is unsigned. lastAtMost(value, count, keyAt) finds the last of `count` ascending keys that is at most
    // `value`, or else the first.
    template <unsigned kMay, class Number, class Search>
    RowTile at(const Geometry &g, const Args &args, Number number, Search lastAtMost) const {
        const auto firstNumber = [&](int index, int firstQuery) {
            return static_cast<Number>(firstQuery * g.group) / rowsPerTile + index;
        };
        const auto keyAt = [&](int index) { return firstNumber(index, g.firstQueryOf(args, index)); };
        const bool isPacked = g.queryStarts.isPresent();
        const auto each = static_cast<Number>(tilesFor(g.queries * g.group));
        const auto index = static_cast<int>(isPacked ? lastAtMost(number, g.sequences, keyAt) : number / each);
        const Sequence sequence = g.sequenceAt<kMay>(args, index);
        number -= isPacked ? firstNumber(index, sequence.firstQuery) : index * each;
        if (number >= static_cast<Number>(tilesFor(sequence.queries * g.group))) return {sequence, 0, 0};
        return of(g, sequence, static_cast<int>(number));
    }

    RowTile of(const Geometry &g, const Sequence &sequence, int number) const {
        const int rows = sequence.queries * g.group, firstRow = (tilesFor(rows) - 1 - number) * rowsPerTile;
        return {sequence, firstRow, Geometry::clamped(rows - firstRow, 0, rowsPerTile)};
    }

    int tilesFor(int rows) const { return (rows + rowsPerTile - 1) / rowsPerTile; }
};

} // namespace infini::attention
