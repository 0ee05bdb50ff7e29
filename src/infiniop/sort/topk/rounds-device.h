// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"
#include "infiniop/core/spans-device.h"
#include "infiniop/sort/radix/entry-device.h"
#include "infiniop/sort/radix/order-device.h"

namespace infini::topk {

using sort::Order;

// A row is made of elements, or of the entries that an earlier round has kept.
template <class Word, class Element> Word keyAt(const Order &order, const Element *row, long long at) {
    return order.keyOf(Word(row[at]));
}
template <class Word> Word keyAt(const Order & /*order*/, const sort::Entry<Word> *row, long long at) {
    return row[at].key;
}
template <class Word, class Element> Word positionAt(const Element * /*row*/, long long at) { return Word(at); }
template <class Word> Word positionAt(const sort::Entry<Word> *row, long long at) { return row[at].position; }

// Keeps the best k of each chunk of each row, in the order of their positions. Rounds follow each other until one
// chunk is left.
struct Round {
    Spans chunks;
    long long k;
    bool lastOnly; // Whether it keeps only the k-th.

    constexpr long long wantedOf(long long chunk) const {
        const long long size = chunks.end(chunk) - chunks.begin(chunk);
        return size < k ? size : k;
    }
    // Of a row.
    constexpr long long kept() const { return lastOnly ? 1 : (chunks.count - 1) * k + wantedOf(chunks.count - 1); }
};

struct Args {
    void *values, *indices;
    const void *x;
};

struct Results {
    long long valueStride, indexStride;
    IndexType indexType;

    // Writes the element at `position` of a row. `offsets` are the row's in x, the values and the indices.
    template <class Element, class Offsets>
    void write(const Args &args, const Offsets &offsets, long long place, long long position) const {
        static_cast<Element *>(args.values)[offsets[1] + place * valueStride] =
            static_cast<const Element *>(args.x)[offsets[0] + position];
        writeIndex(args.indices, offsets[2] + place * indexStride, indexType, position);
    }
};

} // namespace infini::topk
