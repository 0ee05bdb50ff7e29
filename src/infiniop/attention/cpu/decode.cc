#include "infiniop/attention/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/attention/cpu/decode.cc"
#include <hwy/foreach_target.h>

#include "infiniop/attention/cpu/softmax-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace attention;
using V = Vec<float>;

constexpr int kBlockKeys = 32;
constexpr int kMostRows = std::max(kPanelWidth / 3, 8);
constexpr int kRowsAtOnce = kHas32Registers ? 4 : 2;

// Consecutive keys. Those beyond `count` repeat the last one, and are masked.
template <class T> struct KeyBlock {
    HWY_INLINE void locate(const Task &task, int from) {
        first = from;
        count = std::clamp(task.endKey - from, 0, kBlockKeys);
        locateKeys(task, first, count, keys, values);
        for (int i = count; i < kBlockKeys && count > 0; ++i) keys[i] = keys[count - 1];
    }

    // Pages of the cache are scattered, so each costs an address translation. This starts those early.
    HWY_INLINE void touchPages() const {
        constexpr int kUsualLeastPage = 8;
        for (int i = 0; i < count; i += kUsualLeastPage) {
            prefetchSpan(keys[i], 1);
            prefetchSpan(values[i], 1);
        }
    }

    int first, count;
    const T *keys[kBlockKeys];
    const T *values[kBlockKeys];
};

// Asks for some heads in the order in which they lie in memory, a block at a time between the arithmetic.
template <class T> class Prefetcher {
public:
    HWY_INLINE Prefetcher(const T *const *heads, int count, int size)
        : head_(heads), end_(heads + count), size_(size) {}

    HWY_INLINE void advance() {
        if (head_ == end_) return;
        prefetchBlock<V>(*head_ + at_);
        at_ += Block<V>::kSize;
        if (at_ < size_) return;
        at_ = 0;
        ++head_;
    }

private:
    const T *const *head_;
    const T *const *end_;
    int size_;
    int at_ = 0;
};

template <class T> class DecodeAttention {
public:
    explicit DecodeAttention(const Task &task)
        : task_(task), g_(task.geometry), queries_(static_cast<float *>(task.scratch)),
          pitch_(roundUp(g_.headDim, 16)) {}

    HWY_INLINE void run() {
        const RowTile &tile = task_.tile;
        for (int row = 0; row < tile.rows; ++row) {
            const int64_t offset = g_.offsetOfRow(g_.q, tile.sequence, task_.kvHead, tile.firstRow + row);
            convertSpan(queries_ + row * pitch_, static_cast<const T *>(task_.args.q) + offset, g_.headDim);
            task_.partials[row] = {kNoMaximum, 0};
            std::fill_n(task_.partials[row].values(), g_.valueDim, 0.0F);
            rows_[row] = {g_.slopeOf(task_.args, task_.kvHead, tile.firstRow + row),
                          g_.positionOf(tile.sequence, tile.firstRow + row),
                          std::min(g_.visibleTo(tile.sequence, tile.firstRow + row), task_.endKey), V(0)};
        }
        KeyBlock<T> blocks[3];
        for (int i = 0; i < 2; ++i) blocks[i].locate(task_, task_.firstKey + i * kBlockKeys);
        for (int i = 0; blocks[i].count > 0; i = (i + 1) % 3) {
            blocks[(i + 2) % 3].locate(task_, blocks[i].first + 2 * kBlockKeys);
            blocks[(i + 2) % 3].touchPages();
            for (int row = 0; row < tile.rows; row += kRowsAtOnce)
                attendBlock<kRowsAtOnce>(row, blocks[i], blocks[(i + 1) % 3]);
        }
        for (int row = 0; row < tile.rows; ++row) task_.partials[row].total = firstLane(sumOfLanes(rows_[row].totals));
    }

private:
    struct Row {
        float slope;
        int position, visible;
        V totals;
    };

    template <int kRows> HWY_INLINE void attendBlock(int firstRow, const KeyBlock<T> &block, const KeyBlock<T> &next) {
        if constexpr (kRows > 1) {
            if (task_.tile.rows - firstRow < kRows) return attendBlock<kRows - 1>(firstRow, block, next);
        }
        HWY_ALIGN float scores[kRows][kBlockKeys];
        const int ahead = firstRow == 0 ? next.count : 0;
        Prefetcher<T> nextKeys(next.keys, ahead, g_.headDim);
        Prefetcher<T> nextValues(next.values, ahead, g_.valueDim);
        for (int key = 0; key < kBlockKeys; key += 4) score(scores, firstRow, block.keys, key, nextKeys);
        V decay[kRows];
        for (int r = 0; r < kRows; ++r) decay[r] = weigh(scores[r], firstRow + r, block.first);

        forEachBlock<V>(0, g_.valueDim, g_.valueDim, [&](const auto &position) HWY_ATTR {
            Block<V> sums[kRows]{};
            for (int key = 0; key < block.count; ++key) {
                nextValues.advance();
                const Block<V> value = position.load(block.values[key]);
#pragma GCC unroll 4
                for (int r = 0; r < kRows; ++r) {
                    const V weight(scores[r][key]);
                    sums[r] = {fma(weight, value.first, sums[r].first), fma(weight, value.second, sums[r].second)};
                }
            }
#pragma GCC unroll 4
            for (int r = 0; r < kRows; ++r) {
                float *values = task_.partials[firstRow + r].values();
                position.store(
                    map([&](V old, V sum) HWY_ATTR { return fma(old, decay[r], sum); }, position.load(values), sums[r]),
                    values);
            }
        });
    }

    // The dot products of kRows queries with the four keys from `first` on.
    template <int kRows>
    HWY_INLINE void score(float (&scores)[kRows][kBlockKeys], int firstRow, const T *const *keys, int first,
                          Prefetcher<T> &next) const {
        V sums[kRows][4]{};
        forEachBlock<V>(0, g_.headDim, g_.headDim, [&](const auto &position) HWY_ATTR {
#pragma GCC unroll 4
            for (int j = 0; j < 4; ++j) {
                next.advance();
                const Block<V> key = position.mask(position.load(keys[first + j]), V(0));
#pragma GCC unroll 4
                for (int r = 0; r < kRows; ++r) {
                    const Block<V> query = position.mask(position.load(queries_ + (firstRow + r) * pitch_), V(0));
                    sums[r][j] = fma(query.second, key.second, fma(query.first, key.first, sums[r][j]));
                }
            }
        });
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) storeFourSums(sums[r], scores[r] + first);
    }

    // Turns a row's dot products into weights, and returns by how much its earlier weights shrink.
    HWY_INLINE V weigh(float *scores, int index, int firstKey) {
        Row &row = rows_[index];
        Partial &partial = task_.partials[index];
        const V previous(partial.maximum);
        V maximum = previous;
        for (int i = 0; i < kBlockKeys; i += V::kLanes) {
            const V key = V(hn::Iota(V::Tag(), 0)) + V(i);
            const V score = adjusted(loadVec<V>(scores + i) * V(g_.scale), V(row.slope),
                                     key + V(firstKey - row.position), key < V(row.visible - firstKey));
            storeVec(score, scores + i);
            maximum = quickMax(maximum, score);
        }
        maximum = maxOfLanes(maximum);
        partial.maximum = firstLane(maximum);
        const V decay = weightOf<float>(previous, maximum);
        row.totals = row.totals * decay;
        for (int i = 0; i < kBlockKeys; i += V::kLanes) {
            const V weight = weightOf<T>(loadVec<V>(scores + i), maximum);
            storeVec(weight, scores + i);
            row.totals = row.totals + weight;
        }
        return decay;
    }

    const Task &task_;
    const Geometry &g_;
    float *const queries_;
    const int64_t pitch_;
    Row rows_[kMostRows];
};

template <class T> HWY_FLATTEN void attendDecode(const Task &task) { DecodeAttention<T>(task).run(); }

template <class T> HWY_FLATTEN void combineAndStoreRow(void *out, Partials partials, int count, int valueDim) {
    float maximum = kNoMaximum;
    for (int i = 0; i < count; ++i) maximum = std::max(maximum, partials[i].maximum);
    float total = 0;
    for (int i = 0; i < count; ++i) {
        partials[i].maximum =
            count == 1 ? 1 : firstLane(weightOf<float>(V(partials[i].maximum), V(maximum))); // Now its factor.
        total += partials[i].maximum * partials[i].total;
    }
    if (total == 0) return fillSpan(static_cast<T *>(out), valueDim, V(0), false);
    const V reciprocal(1 / total);
    forEachBlock<V>(0, valueDim, valueDim, [&](const auto &position) HWY_ATTR {
        Block<V> sums{};
        for (int i = 0; i < count; ++i) {
            sums = map([&](V sum, V part) HWY_ATTR { return fma(part, V(partials[i].maximum), sum); }, sums,
                       position.load(partials[i].values()));
        }
        position.store({sums.first * reciprocal, sums.second * reciprocal}, static_cast<T *>(out));
    });
}

CpuKernel attentionDecodeKernel(const Problem &problem) {
    return {withFloatUpTo32(problem.dtype, []<class T>() { return &attendDecode<T>; }), kMostRows,
            kMostRows * roundUp(problem.headDim, 16) * sizeof(float)};
}

EpilogueKernel attentionEpilogueKernel(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() { return &combineAndStoreRow<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

attention::CpuKernel attention::decodeKernelFor(cpu::Isa isa, const Problem &problem) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, attentionDecodeKernel)(problem);
}

attention::EpilogueKernel attention::epilogueKernelFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, attentionEpilogueKernel)(dtype);
}

} // namespace infini
#endif
