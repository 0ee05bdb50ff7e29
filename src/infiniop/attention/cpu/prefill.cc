// Works on transposes: scores = k @ q^T and sums = v^T @ weights, with the rows of q along the lanes.
#include "infiniop/attention/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/attention/cpu/prefill.cc"
#include <hwy/foreach_target.h>

#include "infiniop/attention/cpu/softmax-inl.h"
#include "infiniop/devices/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace attention;
using V = Vec<float>;

constexpr int kBlockKeys = 128;
constexpr int64_t kMostSteps = 128; // Of one sum. So much of a panel stays in the first cache, and rounds less.
constexpr int kMostRows = 384;      // They share each packed block of keys.
constexpr int kBiasPitch = kBlockKeys + 16;
constexpr int kMostPanels = kMostRows / kPanelWidth;
static_assert(kPanelWidth <= ScoreTile::kMostRows && kBlockKeys <= ScoreTile::kMostKeys);

// The scratch memory, in floats. With pairs, a float holds two BF16 that are neighbours along the sum.
struct Scratch {
    Scratch(const Geometry &g, bool pairs)
        : steps(pairs ? ceilDiv(g.headDim, 2) : g.headDim), valueLines(roundUp(g.valueDim, PanelTile::kRows)),
          keyPitch(oddLines(steps)), valuePitch(oddLines(roundUp(g.valueDim, 32))),
          values(keys + kBlockKeys * keyPitch), scores(values + kBlockKeys * valuePitch),
          biasRows(scores + kBlockKeys * kPanelWidth),
          bias(biasRows + (g.has(kMask | kBias | kTreeMask) ? kBiasPitch * kPanelWidth : 0)),
          queries(bias + (bias > biasRows ? kBlockKeys * kPanelWidth : 0)), sums(queries + steps * kMostRows),
          end(sums + valueLines * kMostRows) {}

    // An odd number of cache lines spreads rows over all cache sets.
    static int64_t oddLines(int64_t floats) { return (ceilDiv(floats, 16) | 1) * 16; }

    int64_t steps, valueLines;
    int64_t keyPitch, valuePitch;
    int64_t keys = 0, values, scores, biasRows, bias, queries, sums, end;
};

// What a panel's lanes know about their rows.
struct Lanes {
    HWY_ALIGN float maximum[kPanelWidth], total[kPanelWidth], slope[kPanelWidth];
    HWY_ALIGN int32_t position[kPanelWidth], firstKey[kPanelWidth], endKey[kPanelWidth]; // They never fall.
};

template <class T, bool kPairs> class PrefillAttention {
public:
    explicit PrefillAttention(const Task &task)
        : task_(task), g_(task.problem), layout_(g_, kPairs), memory_(static_cast<float *>(task.scratch)),
          panels_(static_cast<int>(ceilDiv(task.tile.rows, kPanelWidth))), scale_(task.scoresOf(0).scale) {}

    HWY_INLINE void run() {
        for (int panel = 0; panel < panels_; ++panel) start(panel);
        for (int first = task_.firstKey; first < task_.endKey; first += kBlockKeys) {
            const int count = std::min(kBlockKeys, task_.endKey - first);
            packBlock(first, count);
            for (int panel = 0; panel < panels_; ++panel) {
                const Lanes &lanes = lanes_[panel];
                const int skipped = std::max(lanes.firstKey[0] - first, 0) / PanelTile::kRows * PanelTile::kRows;
                const int end = std::min(count, lanes.endKey[kPanelWidth - 1] - first);
                if (end > skipped) attendBlock(panel, first + skipped, end - skipped, skipped);
            }
        }
        for (int panel = 0; panel < panels_; ++panel) deliver(panel);
    }

private:
    float *queriesOf(int panel) const { return memory_ + layout_.queries + panel * layout_.steps * kPanelWidth; }
    float *sumsOf(int panel) const { return memory_ + layout_.sums + panel * layout_.valueLines * kPanelWidth; }
    int rowsOf(int panel) const { return std::min(kPanelWidth, task_.tile.rows - panel * kPanelWidth); }

    HWY_INLINE void packHead(float *line, const T *head) const {
        if constexpr (kPairs) {
            line[layout_.steps - 1] = 0;
            std::memcpy(line, head, g_.headDim * sizeof(T));
        } else {
            widenSpan(line, head, g_.headDim);
        }
    }

    // Lanes beyond the last row repeat it.
    HWY_INLINE void start(int panel) {
        Lanes &lanes = lanes_[panel];
        float *heads = memory_ + layout_.keys;
        for (int lane = 0; lane < kPanelWidth; ++lane) {
            const int row = panel * kPanelWidth + std::min(lane, rowsOf(panel) - 1);
            if constexpr (kPairs) {
                packHead(heads + lane * layout_.keyPitch, static_cast<const T *>(queryOf(task_, row)));
            } else {
                widenQuery(heads + lane * layout_.keyPitch, task_, row);
            }
            const RowScores<kAnyVariant> scores = task_.scoresOf(row);
            lanes.maximum[lane] = kNoMaximum;
            lanes.total[lane] = 0;
            lanes.slope[lane] = scores.slope;
            lanes.position[lane] = scores.position;
            lanes.firstKey[lane] = scores.range.first;
            lanes.endKey[lane] = std::min(scores.range.end, task_.endKey);
        }
        transposeTile(queriesOf(panel), kPanelWidth, heads, layout_.keyPitch, kPanelWidth, layout_.steps);
        std::fill_n(sumsOf(panel), layout_.valueLines * kPanelWidth, 0.0F);
    }

    // Zeros pad the keys to whole tiles, and each value to whole tiles too.
    HWY_INLINE void packBlock(int first, int count) const {
        constexpr int kAhead = 4;
        const T *keys[kBlockKeys];
        const T *values[kBlockKeys];
        locateKeys(task_, first, count, keys, values);
        float *packedKeys = memory_ + layout_.keys;
        for (int i = 0; i < count; ++i) {
            prefetchSpan(keys[std::min(i + kAhead, count - 1)], g_.headDim);
            prefetchSpan(values[i], g_.valueDim);
            packHead(packedKeys + i * layout_.keyPitch, keys[i]);
        }
        std::fill(packedKeys + count * layout_.keyPitch,
                  packedKeys + roundUp(count, PanelTile::kRows) * layout_.keyPitch, 0.0F);

        float *line = memory_ + layout_.values;
        for (int i = 0; i < count; i += kPairs ? 2 : 1, line += layout_.valuePitch) {
            if constexpr (kPairs) {
                const bool single = i + 1 == count;
                forEachBlock<V>(0, g_.valueDim, g_.valueDim, [&](const auto &position) HWY_ATTR {
                    position.store(map(pairOf, position.load(values[i]),
                                       single ? Block<V>{V(0), V(0)} : position.load(values[i + 1])),
                                   line);
                });
            } else {
                widenSpan(line, values[i], g_.valueDim);
            }
            std::fill(line + g_.valueDim, line + layout_.valueLines, 0.0F);
        }
    }

    // Of two floats that BF16 can hold.
    static HWY_INLINE V pairOf(V first, V second) {
        return halves::floatOf(hn::Or(hn::ShiftRight<16>(halves::bitsOf(first.raw)), halves::bitsOf(second.raw)));
    }

    // To the nearest BF16. A NaN may not survive this, but it spoils the total anyway.
    static HWY_INLINE V rounded(V weight) {
        return halves::floatOf(
            hn::And(hn::Add(halves::bitsOf(weight.raw), halves::word(0x8000)), halves::word(0xFFFF0000)));
    }

    template <bool kAdds> HWY_INLINE void score(int panel, int count, int skipped, int64_t firstStep) const {
        const V scale(scale_);
        for (int key = 0; key < count; key += PanelTile::kRows) {
            float *scores = memory_ + layout_.scores + key * kPanelWidth;
            PanelTile tile{};
            tile.add<kPairs>(memory_ + layout_.keys + (skipped + key) * layout_.keyPitch + firstStep,
                             layout_.keyPitch * sizeof(float), sizeof(float),
                             queriesOf(panel) + firstStep * kPanelWidth,
                             std::min(kMostSteps, layout_.steps - firstStep));
            tile.forEach([&](V sum, int at) HWY_ATTR {
                storeVec(kAdds ? fma(sum, scale, loadVec<V>(scores + at)) : sum * scale, scores + at);
            });
        }
    }

    // Leaves the panel's bias in the layout of its scores, if it is needed.
    HWY_NOINLINE MaskEffect packBias(int panel, int first, int count, int padded) const {
        float *rows = memory_ + layout_.biasRows;
        MaskEffect effect;
        for (int lane = 0; lane < kPanelWidth; ++lane) {
            const int row = panel * kPanelWidth + std::min(lane, rowsOf(panel) - 1);
            loadBias(rows + lane * kBiasPitch, task_.scoresOf(row), first, count, effect);
        }
        if (!effect.hidesAll && !effect.changesNone)
            transposeTile(memory_ + layout_.bias, kPanelWidth, rows, kBiasPitch, kPanelWidth, padded);
        return effect;
    }

    // The keys from `first` on, which come after `skipped` others in the packed block.
    HWY_INLINE void attendBlock(int panel, int first, int count, int skipped) {
        Lanes &lanes = lanes_[panel];
        float *scores = memory_ + layout_.scores;
        const int padded = static_cast<int>(roundUp(count, PanelTile::kRows));
        const MaskEffect masks =
            task_.hasMaskAt(first, count) ? packBias(panel, first, count, padded) : MaskEffect{.hidesAll = false};
        if (masks.hidesAll) return;
        score<false>(panel, count, skipped, 0);
        for (int64_t step = kMostSteps; step < layout_.steps; step += kMostSteps)
            score<true>(panel, count, skipped, step);
        const float softcap = g_.variants.softcap;
        for (int at = 0; softcap != 0 && at < padded * kPanelWidth; at += V::kLanes)
            storeVec(capped(loadVec<V>(scores + at), softcap), scores + at);
        for (int at = 0; !masks.changesNone && at < padded * kPanelWidth; at += V::kLanes)
            storeVec(biased(loadVec<V>(scores + at), loadVec<V>(memory_ + layout_.bias + at)), scores + at);
        if (g_.hasSlopes || first < lanes.firstKey[kPanelWidth - 1] || first + padded > lanes.endKey[0])
            adjust(scores, lanes, first, padded);
        if (task_.modifier != nullptr) {
            std::fill(scores + padded * kPanelWidth, scores + kBlockKeys * kPanelWidth, 0.0F);
            task_.modify(scores, panel * kPanelWidth, first);
        }

        const float *values = memory_ + layout_.values + (kPairs ? skipped / 2 : skipped) * layout_.valuePitch;
        HWY_ALIGN float decay[kPanelWidth];
        weigh(scores, lanes, padded, decay);
        for (int64_t line = 0; line < layout_.valueLines; line += PanelTile::kRows) {
            float *sums = sumsOf(panel) + line * kPanelWidth;
            PanelTile tile{};
            tile.add<kPairs>(values + line, sizeof(float), layout_.valuePitch * sizeof(float), scores,
                             kPairs ? ceilDiv(count, 2) : count);
            tile.forEach([&](V sum, int at) HWY_ATTR {
                storeVec(fma(loadVec<V>(sums + at), loadVec<V>(decay + at % kPanelWidth), sum), sums + at);
            });
        }
    }

    static HWY_INLINE void adjust(float *scores, const Lanes &lanes, int first, int count) {
        const hn::ScalableTag<int32_t> integers;
        for (int lane = 0; lane < kPanelWidth; lane += V::kLanes) {
            const V slope = loadVec<V>(lanes.slope + lane);
            const auto position = hn::Load(integers, lanes.position + lane);
            const auto firstKey = hn::Load(integers, lanes.firstKey + lane);
            const auto endKey = hn::Load(integers, lanes.endKey + lane);
            for (int i = 0; i < count; ++i) {
                float *at = scores + i * kPanelWidth + lane;
                const auto key = hn::Set(integers, first + i);
                storeVec(adjusted(loadVec<V>(at), slope, hn::ConvertTo(V::Tag(), hn::Sub(key, position)),
                                  hn::RebindMask(V::Tag(), hn::AndNot(hn::Lt(key, firstKey), hn::Lt(key, endKey)))),
                         at);
            }
        }
    }

    // Turns an even number of lines of scores into weights, and says by how much the earlier weights shrink.
    static HWY_INLINE void weigh(float *scores, Lanes &lanes, int count, float *decay) {
        for (int lane = 0; lane < kPanelWidth; lane += V::kLanes) {
            float *column = scores + lane;
            const auto scoreAt = [&](int i) HWY_ATTR { return loadVec<V>(column + i * kPanelWidth); };
            const V previous = loadVec<V>(lanes.maximum + lane);
            V maximum = previous;
            for (int i = 0; i < count; i += 2) maximum = quickMax(maximum, quickMax(scoreAt(i), scoreAt(i + 1)));
            V total(0);
            for (int i = 0; i < count; i += 2) {
                const V even = weightOf<T>(scoreAt(i), maximum);
                const V odd = weightOf<T>(scoreAt(i + 1), maximum);
                total = total + (even + odd);
                if constexpr (kPairs) {
                    storeVec(pairOf(rounded(even), rounded(odd)), column + i / 2 * kPanelWidth);
                } else {
                    storeVec(even, column + i * kPanelWidth);
                    storeVec(odd, column + (i + 1) * kPanelWidth);
                }
            }
            const V factor = weightOf<float>(previous, maximum);
            storeVec(factor, decay + lane);
            storeVec(maximum, lanes.maximum + lane);
            storeVec(fma(loadVec<V>(lanes.total + lane), factor, total), lanes.total + lane);
        }
    }

    HWY_INLINE void deliver(int panel) const {
        const int first = panel * kPanelWidth;
        for (int lane = 0; lane < rowsOf(panel); ++lane)
            task_.partials[first + lane] = {lanes_[panel].maximum[lane], lanes_[panel].total[lane]};
        transposeTile(task_.partials[first].values(), task_.partials.pitch / sizeof(float), sumsOf(panel), kPanelWidth,
                      g_.valueDim, rowsOf(panel));
    }

    const Task &task_;
    const Geometry &g_;
    const Scratch layout_;
    float *const memory_;
    const int panels_;
    const float scale_;
    Lanes lanes_[kMostPanels];
};

template <class T, bool kPairs> HWY_FLATTEN void attendPrefill(const Task &task) {
    PrefillAttention<T, kPairs>(task).run();
}

CpuKernel attentionPrefillKernel(const Problem &problem, bool multipliesBf16) {
    const bool pairs = kHasPairs && multipliesBf16 && problem.cacheDtype() == kBF16;
    const auto widening = withCacheType(problem, []<class T>() { return &attendPrefill<T, false>; });
    return {pairs ? &attendPrefill<BF16, kHasPairs> : widening,
            kMostRows,
            kBlockKeys,
            Scratch(problem, pairs).end * sizeof(float),
            {kPanelWidth, kBlockKeys, false}};
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

attention::CpuKernel attention::prefillKernelFor(const cpu::Device &device, const Problem &problem) {
    using namespace cpu;
    return INFINI_FOR_ISA(device.isa, attentionPrefillKernel)(problem, device.multipliesBf16);
}

} // namespace infini
#endif
