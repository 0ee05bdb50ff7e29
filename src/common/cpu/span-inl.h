// Walks dense spans in blocks of two vectors, so that kernels are written once and never touch memory beyond a span.
#if defined(INFINI_CPU_SPAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_SPAN_INL_H
#undef INFINI_CPU_SPAN_INL_H
#else
#define INFINI_CPU_SPAN_INL_H
#endif

#include "common/cpu/convert-inl.h"
#include "common/cpu/prefetch.h"

#include <algorithm>
#include <cstring>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

template <class V> struct Block {
    static constexpr int kSize = 2 * V::kLanes;
    V first, second;
};

template <class V> HWY_INLINE Block<V> operator+(Block<V> a, Block<V> b) {
    return {a.first + b.first, a.second + b.second};
}

// Applies a function of vectors to blocks.
template <class Function, class V, class... Others>
HWY_INLINE Block<V> map(const Function &function, Block<V> block, Others... others) {
    return {function(block.first, others.first...), function(block.second, others.second...)};
}

// For a block that is soon to be loaded.
template <class V, int kLocality = kToFirstLevel, class T> HWY_INLINE void prefetchBlock(const T *block) {
#pragma GCC unroll 2
    for (int i = 0; i < Block<V>::kSize; i += kCacheLine / sizeof(T)) prefetchLine<kLocality>(block + i);
}

// A position at which a whole block lies inside the span.
template <class V> struct Whole {
    int64_t at;

    template <class T> HWY_INLINE Block<V> load(const T *span) const {
        return {loadVec<V>(span + at), loadVec<V>(span + at + V::kLanes)};
    }
    template <class T> HWY_INLINE void store(Block<V> block, T *span, bool stream = false) const {
        storePair(block.first, block.second, span + at, stream);
    }
    // Replaces the lanes that are not part of this position.
    HWY_INLINE Block<V> mask(Block<V> block, V /*neutral*/) const { return block; }
};

// Copies fewer than 2 * kPiece bytes as two pieces that may overlap. A call of memcpy would spill every register.
template <size_t kPiece> HWY_INLINE void copyFewBytes(void *dst, const void *src, size_t bytes) {
    if (bytes >= kPiece) {
        std::memcpy(dst, src, kPiece);
        std::memcpy(static_cast<char *>(dst) + bytes - kPiece, static_cast<const char *>(src) + bytes - kPiece, kPiece);
    } else if constexpr (kPiece > 1) {
        copyFewBytes<kPiece / 2>(dst, src, bytes);
    }
}

// The elements [begin, end) of a span, fewer than a block. Where the span is long enough they are read as part of a
// whole block, because assembling one in memory stalls the load that follows.
template <class V> class Edge {
public:
    HWY_INLINE Edge(int64_t begin, int64_t end, int64_t spanLength)
        : whole_{std::max<int64_t>(std::min(begin, spanLength - kSize), 0)}, readable_(spanLength >= kSize),
          begin_(begin - whole_.at), end_(end - whole_.at) {}

    template <class T> HWY_INLINE Block<V> load(const T *span) const {
        if (readable_) return whole_.load(span);
        HWY_ALIGN T buffer[kSize] = {};
        copyFewBytes<sizeof(buffer) / 2>(buffer, span, end_ * sizeof(T));
        return whole_.load(buffer);
    }
    template <class T> HWY_INLINE void store(Block<V> block, T *span, bool /*stream*/ = false) const {
        HWY_ALIGN T buffer[kSize];
        Whole<V>{0}.store(block, buffer);
        copyFewBytes<sizeof(buffer) / 2>(span + whole_.at + begin_, buffer + begin_, (end_ - begin_) * sizeof(T));
    }
    HWY_INLINE Block<V> mask(Block<V> block, V neutral) const {
        const auto keep = [&](V x, int firstLane) HWY_ATTR {
            const V lane = V(hn::Iota(typename V::Tag(), 0)) + V(firstLane);
            return select(lane < V(begin_), neutral, select(lane < V(end_), x, neutral));
        };
        return {keep(block.first, 0), keep(block.second, V::kLanes)};
    }

private:
    static constexpr int64_t kSize = Block<V>::kSize;

    Whole<V> whole_;
    bool readable_;
    int64_t begin_, end_; // Lanes of the block.
};

// Calls visit(position) for the elements [begin, end) of a span, in order.
template <class V, class Visit>
HWY_INLINE void forEachBlock(int64_t begin, int64_t end, int64_t spanLength, const Visit &visit) {
    for (; begin + Block<V>::kSize <= end; begin += Block<V>::kSize) visit(Whole<V>{begin});
    if (begin < end) visit(Edge<V>(begin, end, spanLength));
}

// Between a type and the one that its arithmetic is done in.
template <class To, class From> HWY_INLINE void convertSpan(To *dst, const From *src, int64_t length) {
    forEachBlock<Vec<Wide<From>>>(0, length, length,
                                  [&](const auto &position) HWY_ATTR { position.store(position.load(src), dst); });
}

// Elements from `pointer` to the start of a cache line.
template <class T> HWY_INLINE int64_t elementsToLine(const T *pointer) {
    return static_cast<int64_t>(-reinterpret_cast<uintptr_t>(pointer) % kCacheLine / sizeof(T));
}

struct Lines {
    int64_t begin = 0, end = 0;
};

// The elements of a span that make up whole cache lines and whole blocks.
template <class V, class T> HWY_INLINE Lines wholeLinesOf(const T *span, int64_t length) {
    constexpr int64_t kStep = std::max<int64_t>(kCacheLine / sizeof(T), Block<V>::kSize);
    const int64_t begin = std::min(elementsToLine(span), length);
    return {begin, begin + (length - begin) / kStep * kStep};
}

// Calls visit(position, stream) for all of an output span. When streaming, the whole cache lines in the span have
// `stream` set, and the partial ones at its ends do not: mixing the two kinds of store in a line is very slow.
template <class V, class T, class Visit>
HWY_INLINE void forEachOutputBlock(const T *output, int64_t length, bool stream, const Visit &visit) {
    constexpr int64_t kSize = Block<V>::kSize;
    const Lines lines = stream ? wholeLinesOf<V>(output, length) : Lines{};
    // One loop over the head, the lines and the rest, so that the kernel is instantiated only twice.
    int64_t at = 0;
    for (const int64_t end : {lines.begin, lines.end, length}) {
        const bool streaming = at == lines.begin && end == lines.end;
        for (; at + kSize <= end; at += kSize) visit(Whole<V>{at}, streaming);
        if (at < end) visit(Edge<V>(at, end, length), false);
        at = end;
    }
}

template <class V, class T> HWY_INLINE void fillSpan(T *span, int64_t length, V value, bool stream) {
    forEachOutputBlock<V>(span, length, stream, [&](const auto &position, bool streaming) HWY_ATTR {
        position.store({value, value}, span, streaming);
    });
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
