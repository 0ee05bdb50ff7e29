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
        : task_(task), g_(task.problem), queries_(static_cast<float *>(task.scratch)), pitch_(roundUp(g_.headDim, 16)) {
    }

    HWY_INLINE void run() {
        const RowTile &tile = task_.tile;
        for (int row = 0; row < tile.rows; ++row) {
            widenQuery(queries_ + row * pitch_, task_, row);
            task_.partials[row] = {kNoMaximum, 0};
            std::fill_n(task_.partials[row].values(), g_.valueDim, 0.0F);
            rows_[row] = {task_.scoresOf(row), V(0)};
            rows_[row].scores.range.end = std::min(rows_[row].scores.range.end, task_.endKey);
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
    using Scores = float[kRowsAtOnce][kBlockKeys];

    struct Row {
        RowScores<kAnyVariant> scores;
        V totals;
    };

    template <int kRows> HWY_INLINE void attendBlock(int firstRow, const KeyBlock<T> &block, const KeyBlock<T> &next) {
        if constexpr (kRows > 1) {
            if (task_.tile.rows - firstRow < kRows) return attendBlock<kRows - 1>(firstRow, block, next);
        }
        HWY_ALIGN Scores scores;
        const int ahead = firstRow == 0 ? next.count : 0;
        Prefetcher<T> nextKeys(next.keys, ahead, g_.headDim);
        Prefetcher<T> nextValues(next.values, ahead, g_.valueDim);
        for (int key = 0; key < kBlockKeys; key += 4) score<kRows>(scores, firstRow, block.keys, key, nextKeys);
        if (task_.modifier != nullptr) modify(scores, firstRow, kRows, block);
        V decay[kRows];
        for (int r = 0; r < kRows; ++r) decay[r] = weigh(scores[r], firstRow + r, block.first, block.count);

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
    HWY_INLINE void score(Scores &scores, int firstRow, const T *const *keys, int first, Prefetcher<T> &next) const {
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
    HWY_INLINE V weigh(float *scores, int index, int firstKey, int count) {
        Row &row = rows_[index];
        Partial &partial = task_.partials[index];
        V scale(row.scores.scale), slope(row.scores.slope);
        if (task_.modifier != nullptr) { // The scores are complete.
            scale = V(1);
            slope = V(0);
        } else if (g_.has(kPerScore) || firstKey < row.scores.range.first) {
            applyVariants(scores, row.scores, firstKey, count);
            scale = V(1);
        }
        const V previous(partial.maximum);
        V maximum = previous;
        for (int i = 0; i < kBlockKeys; i += V::kLanes) {
            const V key = V(hn::Iota(V::Tag(), 0)) + V(i);
            const V score = adjusted(loadVec<V>(scores + i) * scale, slope, key + V(firstKey - row.scores.position),
                                     key < V(row.scores.range.end - firstKey));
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

    HWY_NOINLINE void modify(Scores &scores, int firstRow, int rows, const KeyBlock<T> &block) const {
        for (int r = 0; r < rows; ++r) {
            const RowScores<kAnyVariant> &row = rows_[firstRow + r].scores;
            applyVariants(scores[r], row, block.first, block.count);
            for (int i = 0; g_.hasSlopes && i < kBlockKeys; ++i) scores[r][i] += row.alibiOf(block.first + i);
        }
        for (int r = rows; r < kRowsAtOnce; ++r) std::fill_n(scores[r], kBlockKeys, 0.0F);
        task_.modify(scores[0], firstRow, block.first);
    }

    // All of a score but its ALiBi term and the end of its key range.
    HWY_NOINLINE void applyVariants(float *scores, const RowScores<kAnyVariant> &row, int firstKey, int count) const {
        HWY_ALIGN float bias[kBlockKeys] = {};
        MaskEffect effect;
        if (task_.hasMaskAt(firstKey, count)) loadBias(bias, row, firstKey, count, effect);
        std::fill_n(bias, std::clamp(row.range.first - firstKey, 0, kBlockKeys), kMasked);
        for (int i = 0; i < kBlockKeys; i += V::kLanes) {
            const V score = loadVec<V>(scores + i) * V(row.scale);
            storeVec(biased(row.softcap != 0 ? capped(score, row.softcap) : score, loadVec<V>(bias + i)), scores + i);
        }
    }

    const Task &task_;
    const Geometry &g_;
    float *const queries_;
    const int64_t pitch_;
    Row rows_[kMostRows];
};

template <class T> HWY_FLATTEN void attendDecode(const Task &task) { DecodeAttention<T>(task).run(); }

void absorbPartial(WidePartial &sum, Partial &partial, int valueDim, bool isFirst) {
    using Wider = Vec<double>;
    if (isFirst) {
        sum = {partial.maximum, 0};
        std::fill_n(sum.values(), roundUp(valueDim, Wider::kLanes), 0.0);
    }
    const double maximum = std::max<double>(sum.maximum, partial.maximum);
    const double decay = std::exp(sum.maximum - maximum), weight = std::exp(partial.maximum - maximum);
    sum = {maximum, sum.total * decay + partial.total * weight};
    for (int i = 0; i < valueDim; i += Wider::kLanes) {
        const Wider part =
            hn::PromoteTo(Wider::Tag(), hn::LoadU(hn::Rebind<float, Wider::Tag>(), partial.values() + i));
        storeVec(fma(part, Wider(weight), loadVec<Wider>(sum.values() + i) * Wider(decay)), sum.values() + i);
    }
}

template <class T> HWY_FLATTEN void storeScaledRow(void *out, const float *values, float factor, int valueDim) {
    forEachBlock<V>(0, valueDim, valueDim, [&](const auto &position) HWY_ATTR {
        const Block<V> sums = position.load(values);
        position.store({sums.first * V(factor), sums.second * V(factor)}, static_cast<T *>(out));
    });
}

CpuKernel attentionDecodeKernel(const Problem &problem) {
    return {withCacheType(problem, []<class T>() { return &attendDecode<T>; }),
            kMostRows,
            kBlockKeys,
            kMostRows * roundUp(problem.headDim, 16) * sizeof(float),
            {kRowsAtOnce, kBlockKeys, true}};
}

EpilogueKernels attentionEpilogueKernels(Dtype dtype) {
    return {&absorbPartial, withFloatUpTo32(dtype, []<class T>() { return &storeScaledRow<T>; })};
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

attention::EpilogueKernels attention::epilogueKernelsFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, attentionEpilogueKernels)(dtype);
}

} // namespace infini
#endif
