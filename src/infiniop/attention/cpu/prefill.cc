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
constexpr int kMostPanels = kMostRows / kPanelWidth;

// The scratch memory, in floats. With pairs, a float holds two BF16 that are neighbours along the sum.
struct Scratch {
    Scratch(const Geometry &g, bool pairs)
        : steps(pairs ? ceilDiv(g.headDim, 2) : g.headDim), valueLines(roundUp(g.valueDim, PanelTile::kRows)),
          keyPitch(oddLines(steps)), valuePitch(oddLines(roundUp(g.valueDim, 32))),
          values(keys + kBlockKeys * keyPitch), scores(values + kBlockKeys * valuePitch),
          queries(scores + kBlockKeys * kPanelWidth), sums(queries + steps * kMostRows),
          end(sums + valueLines * kMostRows) {}

    // An odd number of cache lines spreads rows over all cache sets.
    static int64_t oddLines(int64_t floats) { return (ceilDiv(floats, 16) | 1) * 16; }

    int64_t steps, valueLines;
    int64_t keyPitch, valuePitch;
    int64_t keys = 0, values, scores, queries, sums, end;
};

// What a panel's lanes know about their rows.
struct Lanes {
    HWY_ALIGN float maximum[kPanelWidth], total[kPanelWidth], slope[kPanelWidth];
    HWY_ALIGN int32_t position[kPanelWidth], visible[kPanelWidth];
    int leastVisible, mostVisible;
};

template <class T, bool kPairs> class PrefillAttention {
public:
    explicit PrefillAttention(const Task &task)
        : task_(task), g_(task.geometry), layout_(g_, kPairs), memory_(static_cast<float *>(task.scratch)),
          panels_(static_cast<int>(ceilDiv(task.tile.rows, kPanelWidth))) {}

    HWY_INLINE void run() {
        for (int panel = 0; panel < panels_; ++panel) start(panel);
        for (int first = task_.firstKey; first < task_.endKey; first += kBlockKeys) {
            const int count = std::min(kBlockKeys, task_.endKey - first);
            packBlock(first, count);
            for (int panel = 0; panel < panels_; ++panel) {
                const int seen = std::min(count, lanes_[panel].mostVisible - first);
                if (seen > 0) attendBlock(panel, first, seen);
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
            convertSpan(line, head, g_.headDim);
        }
    }

    // Lanes beyond the last row repeat it.
    HWY_INLINE void start(int panel) {
        const Sequence &sequence = task_.tile.sequence;
        Lanes &lanes = lanes_[panel];
        float *heads = memory_ + layout_.keys;
        for (int lane = 0; lane < kPanelWidth; ++lane) {
            const int row = task_.tile.firstRow + panel * kPanelWidth + std::min(lane, rowsOf(panel) - 1);
            packHead(heads + lane * layout_.keyPitch,
                     static_cast<const T *>(task_.args.q) + g_.offsetOfRow(g_.q, sequence, task_.kvHead, row));
            lanes.maximum[lane] = kNoMaximum;
            lanes.total[lane] = 0;
            lanes.slope[lane] = g_.slopeOf(task_.args, task_.kvHead, row);
            lanes.position[lane] = g_.positionOf(sequence, row);
            lanes.visible[lane] = std::min(g_.visibleTo(sequence, row), task_.endKey);
        }
        lanes.leastVisible = lanes.visible[0];
        lanes.mostVisible = lanes.visible[kPanelWidth - 1];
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
                convertSpan(line, values[i], g_.valueDim);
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

    template <bool kAdds> HWY_INLINE void score(int panel, int count, int64_t firstStep) const {
        const V scale(g_.scale);
        for (int key = 0; key < count; key += PanelTile::kRows) {
            float *scores = memory_ + layout_.scores + key * kPanelWidth;
            PanelTile tile{};
            tile.add<kPairs>(memory_ + layout_.keys + key * layout_.keyPitch + firstStep,
                             layout_.keyPitch * sizeof(float), sizeof(float),
                             queriesOf(panel) + firstStep * kPanelWidth,
                             std::min(kMostSteps, layout_.steps - firstStep));
            tile.forEach([&](V sum, int at) HWY_ATTR {
                storeVec(kAdds ? fma(sum, scale, loadVec<V>(scores + at)) : sum * scale, scores + at);
            });
        }
    }

    HWY_INLINE void attendBlock(int panel, int first, int count) {
        Lanes &lanes = lanes_[panel];
        float *scores = memory_ + layout_.scores;
        const int padded = static_cast<int>(roundUp(count, PanelTile::kRows));
        score<false>(panel, count, 0);
        for (int64_t step = kMostSteps; step < layout_.steps; step += kMostSteps) score<true>(panel, count, step);
        if (g_.hasSlopes || first + padded > lanes.leastVisible) adjust(scores, lanes, first, padded);

        HWY_ALIGN float decay[kPanelWidth];
        weigh(scores, lanes, padded, decay);
        for (int64_t line = 0; line < layout_.valueLines; line += PanelTile::kRows) {
            float *sums = sumsOf(panel) + line * kPanelWidth;
            PanelTile tile{};
            tile.add<kPairs>(memory_ + layout_.values + line, sizeof(float), layout_.valuePitch * sizeof(float), scores,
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
            const auto visible = hn::Load(integers, lanes.visible + lane);
            for (int i = 0; i < count; ++i) {
                float *at = scores + i * kPanelWidth + lane;
                const auto key = hn::Set(integers, first + i);
                storeVec(adjusted(loadVec<V>(at), slope, hn::ConvertTo(V::Tag(), hn::Sub(key, position)),
                                  hn::RebindMask(V::Tag(), hn::Lt(key, visible))),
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
    Lanes lanes_[kMostPanels];
};

template <class T, bool kPairs> HWY_FLATTEN void attendPrefill(const Task &task) {
    PrefillAttention<T, kPairs>(task).run();
}

CpuKernel attentionPrefillKernel(const Problem &problem, bool multipliesBf16) {
    const bool pairs = kHasPairs && multipliesBf16 && problem.dtype == kBF16;
    const auto widening = withFloatUpTo32(problem.dtype, []<class T>() { return &attendPrefill<T, false>; });
    return {pairs ? &attendPrefill<BF16, kHasPairs> : widening, kMostRows, Scratch(problem, pairs).end * sizeof(float)};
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
