// The caches of sparse attention, and what finds its way in them. Read by the host and by NVRTC.
#pragma once

#include "common/reals-device.h"
#include "infiniop/attention/sequences-device.h"

namespace infini::sparse {

inline constexpr int kHeadDim = 128;

// A page of the indexer's cache has all its keys, and then all their scales.
inline constexpr int kIndexerRowBytes = kHeadDim + 4, kScoredPageSize = 64;

// A record of the latent cache has the latent values, their scales, and the rotary values in BF16.
inline constexpr int kLatentSize = 512, kRotarySize = 64, kLatentScales = kLatentSize / kHeadDim;
inline constexpr int kKeySize = kLatentSize + kRotarySize;
inline constexpr int kRotaryOffset = kLatentSize + 4 * kLatentScales, kRecordBytes = kRotaryOffset + 2 * kRotarySize;

// The least power of two that brings a magnitude within F8.
inline float powerOfTwoScale(float largest) {
    return floatOfBits((bitsOfFloat((largest > 1e-4F ? largest : 1e-4F) / kLargestF8) + 0x7FFFFF) & 0x7F800000);
}

// Quantises each head of the indexer's queries. With a cache it first rotates them, and writes each token's key too.
struct IndexerRows {
    struct Args {
        void *codes;
        float *scaledWeights;
        void *cache;
        const void *q, *weights; // With a cache, each token's weights follow its key.
        const void *normWeight, *normBias;
        const long long *positions;
        const void *table;
        const long long *slots;
    };
    static constexpr int kWidest = 1024;

    long long tokens;
    int heads, headDim;
    int rotated = 0; // Not 0 if there is a cache.
    long long pageSize = 1;
    IndexRange positions = {}, slots = {};
    float epsilon = 0, weightsScale = 1;

    int rowsPerToken() const { return heads + (rotated > 0 ? 1 : 0); }
    long long keyOf(long long token) const { return token * (kHeadDim + heads); }
    long long weightOf(long long token, int head) const {
        return rotated > 0 ? keyOf(token) + kHeadDim + head : token * heads + head;
    }
    long long anglesOf(const Args &args, long long token) const {
        return positions.admits(args.positions[token]) ? args.positions[token] * rotated : 0;
    }

    struct Target {
        unsigned char *codes; // Null for a key without a slot.
        float *scale;
    };
    Target targetOf(const Args &args, long long token, int head) const {
        if (head < heads)
            return {static_cast<unsigned char *>(args.codes) + (token * heads + head) * headDim,
                    args.scaledWeights + token * heads + head};
        const long long slot = args.slots[token];
        if (!slots.admits(slot)) return {};
        const long long row = slot % pageSize;
        unsigned char *page = static_cast<unsigned char *>(args.cache) + (slot - row) * kIndexerRowBytes;
        return {page + row * kHeadDim, reinterpret_cast<float *>(page + pageSize * kHeadDim) + row};
    }
};

struct IndexerLogits {
    struct Args {
        float *logits;
        const unsigned char *q, *cache;
        const int *tables;
        const float *weights;
        const long long *positions;
        const int *requests;
    };
    static constexpr int kMostHeads = 256;

    long long tokens;
    int heads, width, tableWidth;
    IndexRange requests, pages;
    IndexRange positions; // Those that see no key beyond the table.

    // The page with a token's keys from 64 * entry on, or null if it sees none of them.
    const unsigned char *pageOf(const Args &args, long long token, int entry) const {
        const int request = args.requests[token];
        const long long position = args.positions[token];
        if (!requests.admits(request) || !positions.admits(position) || position < 1LL * entry * kScoredPageSize)
            return nullptr;
        const int page = args.tables[1LL * request * tableWidth + entry];
        return pages.admits(page) ? args.cache + 1LL * page * kScoredPageSize * kIndexerRowBytes : nullptr;
    }

    void check(const Args &args, long long token) const {
        const int request = args.requests[token];
        requests.require(request);
        if (request < 0) return;
        positions.require(args.positions[token]);
        for (long long key = 0; key < width && key <= args.positions[token]; key += kScoredPageSize)
            pages.require(args.tables[1LL * request * tableWidth + key / kScoredPageSize]);
    }
};

// Normalises each token's latent values, and writes its record.
struct LatentWrite {
    struct Args {
        void *cache, *decoded; // The second may be null.
        const void *x, *weight, *rotary;
        const long long *slots;
    };

    long long tokens;
    IndexRange slots;
    float epsilon;
};

// Decodes the valid records that each token lists into BF16 keys, [tokens, listed, kKeySize], and counts them.
struct LatentRead {
    struct Args {
        void *keys;
        int *counts;
        const unsigned char *cache;
        const int *indices, *lengths;
    };

    long long tokens, slotCount;
    int listed;

    // -1 for padding, which lies on either side of the slots.
    int slotAt(const Args &args, long long token, int i) const {
        const int slot = i < listed && i < args.lengths[token] ? args.indices[token * listed + i] : -1;
        return slot >= 0 && slot < slotCount ? slot : -1;
    }
};

// A paged cache cut into blocks, each of which has a row in a compressed cache.
struct Blocks {
    struct Lists {
        const void *tables, *lengths;
    };

    int sequences, kvHeads;
    int pages, pageSize, blockSize;
    int capacity;
    attention::IndexList tables, lengths;
    long long tablePitch;

    int mostBlocks() const { return capacity / blockSize; }
    long long lengthOf(const Lists &lists, int sequence) const {
        const long long length = lengths.at(lists.lengths, sequence);
        return lengths.range.admits(length) || length > 0 ? length : 0;
    }
    int tokensOf(const Lists &lists, int sequence) const {
        return attention::clamped(lengthOf(lists, sequence), 0, capacity);
    }
    int blocksOf(const Lists &lists, int sequence) const {
        return (tokensOf(lists, sequence) + blockSize - 1) / blockSize;
    }
    int sizeOfBlock(int block, int tokens) const {
        return attention::clamped(tokens - 1LL * block * blockSize, 0, blockSize);
    }

    // The number of a token's place in the cache, or -1 if its page is out of range.
    int slotOf(const Lists &lists, int sequence, int token) const {
        const long long page = tables.at(lists.tables, token / pageSize, sequence * tablePitch);
        return tables.range.admits(page) ? static_cast<int>(page) * pageSize + token % pageSize : -1;
    }

    // With `lastOnly`, the earlier pages are not read.
    void check(const Lists &lists, int sequence, bool lastOnly) const {
        lengths.range.require(lengths.at(lists.lengths, sequence));
        const int used = (tokensOf(lists, sequence) + pageSize - 1) / pageSize;
        for (int entry = lastOnly && used > 0 ? used - 1 : 0; entry < used; ++entry)
            tables.range.require(tables.at(lists.tables, entry, sequence * tablePitch));
    }
};

// Writes the means of blocks. Each pair is of the keys and of the values.
struct Compression {
    struct Args {
        void *means[2];
        const void *caches[2];
        Blocks::Lists lists;
    };

    Blocks blocks;
    attention::Strides means[2], caches[2];
    bool lastOnly;

    int blocksPerSequence() const { return lastOnly ? 1 : blocks.mostBlocks(); }

    struct Run {
        int slot, count; // None if the count is 0.
    };
    Run runOf(const Args &args, int sequence, int block) const {
        const long long last = (blocks.lengthOf(args.lists, sequence) - 1) / blocks.blockSize;
        if (lastOnly) block = attention::clamped(last, 0, blocks.mostBlocks());
        const int count = blocks.sizeOfBlock(block, blocks.tokensOf(args.lists, sequence));
        const int slot = count > 0 ? blocks.slotOf(args.lists, sequence, block * blocks.blockSize) : -1;
        return {slot, slot >= 0 ? count : 0};
    }
};

// Lists what the three branches of a sequence attend to.
struct Selection {
    struct Args {
        int *blockCounts;                    // [sequence]
        int *windowCounts, *windowSlots;     // [sequence], [sequence][window]
        int *selectedCounts, *selectedSlots; // [sequence][head], [sequence][head][selected * blockSize]
        unsigned *keys;                      // [sequence][head][block], for the kernel's own use
        const void *q, *means;
        Blocks::Lists lists;
    };

    Blocks blocks;
    int heads, selected, window;
    attention::Strides q, means;
    float scale;

    int kvHeadOf(int head) const { return head / (heads / blocks.kvHeads); }
    long long meanOf(const Args &args, int sequence, int head, int block) const {
        const int slot = blocks.slotOf(args.lists, sequence, block * blocks.blockSize);
        return means.of(slot > 0 ? slot / blocks.blockSize : 0, kvHeadOf(head), 0);
    }

    // The callers with `first` from 0 to step - 1 share the work of these two.
    void listWindow(const Args &args, int sequence, int first, int step) const {
        const int tokens = blocks.tokensOf(args.lists, sequence);
        const int begin = attention::clamped(blocks.lengthOf(args.lists, sequence) - window, 0, tokens);
        for (int i = first; i < tokens - begin; i += step)
            args.windowSlots[1LL * sequence * window + i] = blocks.slotOf(args.lists, sequence, begin + i);
        if (first == 0)
            args.windowCounts[sequence] = tokens - begin,
            args.blockCounts[sequence] = blocks.blocksOf(args.lists, sequence);
    }
    // Returns how many slots are then listed.
    int listBlock(const Args &args, int sequence, int head, int block, int listed, int first, int step) const {
        const int count = blocks.sizeOfBlock(block, blocks.tokensOf(args.lists, sequence));
        const int slot = blocks.slotOf(args.lists, sequence, block * blocks.blockSize);
        int *slots = args.selectedSlots + (1LL * sequence * heads + head) * selected * blocks.blockSize + listed;
        for (int i = first; i < count; i += step) slots[i] = (slot + i) * blocks.kvHeads + kvHeadOf(head);
        return listed + count;
    }
};

} // namespace infini::sparse
