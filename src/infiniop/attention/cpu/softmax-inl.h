// What the CPU's attention kernels share.
#if defined(INFINI_ATTENTION_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_ATTENTION_SOFTMAX_INL_H
#undef INFINI_ATTENTION_SOFTMAX_INL_H
#else
#define INFINI_ATTENTION_SOFTMAX_INL_H
#endif

#include "infiniop/attention/cpu/f8-inl.h"
#include "infiniop/attention/cpu/kernels.h"
#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/devices/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

inline constexpr float kMasked = -std::numeric_limits<float>::infinity();
// Finite, so that a masked score minus it is not NaN.
inline constexpr float kNoMaximum = std::numeric_limits<float>::lowest();

// Kernels are instantiated for the type of the cache. That is also the type of q and of the result, unless it is F8.
template <class T> using ResultFor = std::conditional_t<std::is_same_v<T, E4M3>, float, T>;

template <class Function> auto withCacheType(const attention::Problem &problem, const Function &function) {
    return problem.has(attention::kF8Cache) ? function.template operator()<E4M3>()
                                            : withFloatUpTo32(problem.dtype, function);
}

template <class T> HWY_INLINE void widenSpan(float *line, const T *span, int64_t length) {
    forEachBlock<Vec<float>>(0, length, length,
                             [&](const auto &position) HWY_ATTR { position.store(position.load(span), line); });
}

HWY_INLINE void widenSpan(float *line, const void *span, int64_t length, RealType type) {
    if (type == RealType::kF16) widenSpan(line, static_cast<const F16 *>(span), length);
    if (type == RealType::kBF16) widenSpan(line, static_cast<const BF16 *>(span), length);
    if (type == RealType::kF32) widenSpan(line, static_cast<const float *>(span), length);
}

HWY_INLINE const void *queryOf(const attention::Task &task, int row) {
    const attention::Problem &p = task.problem;
    const int64_t offset = p.offsetOfRow(p.q, task.tile.sequence, task.kvHead, task.tile.firstRow + row);
    return static_cast<const char *>(task.args.q) + offset * sizeOf(p.dtype);
}

HWY_NOINLINE inline void widenQuery(float *line, const attention::Task &task, int row) {
    widenSpan(line, queryOf(task, row), task.problem.headDim, realTypeOf(task.problem.dtype));
}

// What the masks do to some scores.
struct MaskEffect {
    bool hidesAll = true, changesNone = true;
};

// Writes what a row's masks and bias add to the scores of some keys, -inf for a hidden one, padded to whole vectors.
HWY_NOINLINE inline void loadBias(float *line, const attention::RowScores<attention::kAnyVariant> &row, int first,
                                  int count, MaskEffect &effect) {
    using V = Vec<float>;
    int done = 0;
    if (row.bias != nullptr && row.maskStride == 1) {
        const int64_t bytes = row.biasType == RealType::kF32 ? 4 : 2;
        widenSpan(line, static_cast<const char *>(row.bias) + first * bytes, count, row.biasType);
        done = count;
    }
    for (; row.mask != nullptr && row.maskStride == 1 && done + V::kLanes <= count; done += V::kLanes) {
        const hn::ScalableTag<int32_t> integers;
        const auto flags = hn::PromoteTo(integers, hn::LoadU(hn::Rebind<uint8_t, V::Tag>(), row.mask + first + done));
        storeVec(select(hn::RebindMask(V::Tag(), hn::Eq(flags, hn::Zero(integers))), V(kMasked), V(0)), line + done);
    }
    for (int i = done; i < count; ++i) line[i] = row.isMasked(first + i) ? kMasked : row.biasOf(first + i);
    for (int key = std::max(row.treeKeys.first, first); key < std::min(row.treeKeys.end, first + done); ++key) {
        if (row.isMasked(key)) line[key - first] = kMasked;
    }
    std::fill(line + count, line + roundUp(count, V::kLanes), line[0]);
    for (int i = 0; i < count && (effect.hidesAll || effect.changesNone); i += V::kLanes) {
        effect.hidesAll &= hn::AllTrue(V::Tag(), loadVec<V>(line + i) == V(kMasked));
        effect.changesNone &= hn::AllTrue(V::Tag(), loadVec<V>(line + i) == V(0));
    }
}

// A bias of -inf hides a NaN too.
HWY_INLINE Vec<float> biased(Vec<float> score, Vec<float> bias) {
    return select(bias == Vec<float>(kMasked), bias, score + bias);
}

HWY_INLINE Vec<float> capped(Vec<float> score, float softcap) {
    return Vec<float>(softcap) * tanh(score * Vec<float>(1 / softcap));
}

// exp(score - maximum), as precise as a cache of type T needs. What would come near the subnormals, which are slow,
// is 0.
template <class T> HWY_INLINE Vec<float> weightOf(Vec<float> score, Vec<float> maximum) {
    using V = VecFor<ResultFor<T>>;
    const V exponent((score - maximum).raw);
    return expNonPositive(select(exponent < V(-70), V(kMasked), exponent)).raw;
}

// The score with its ALiBi term, or masked. `distance` is the key's index minus the row's position.
template <class Mask>
HWY_INLINE Vec<float> adjusted(Vec<float> score, Vec<float> slope, Vec<float> distance, Mask isVisible) {
    return select(isVisible, fma(-slope, abs(distance), score), Vec<float>(kMasked));
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
