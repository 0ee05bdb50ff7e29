// What the CPU's attention kernels share.
#if defined(INFINI_ATTENTION_SOFTMAX_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_ATTENTION_SOFTMAX_INL_H
#undef INFINI_ATTENTION_SOFTMAX_INL_H
#else
#define INFINI_ATTENTION_SOFTMAX_INL_H
#endif

#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/devices/cpu/panel-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

inline constexpr float kMasked = -std::numeric_limits<float>::infinity();
// Finite, so that a masked score minus it is not NaN.
inline constexpr float kNoMaximum = std::numeric_limits<float>::lowest();

// exp(score - maximum), as precise as a result of type T needs. What would come near the subnormals, which are slow,
// is 0.
template <class T> HWY_INLINE Vec<float> weightOf(Vec<float> score, Vec<float> maximum) {
    using V = VecFor<T>;
    const V exponent((score - maximum).raw);
    return expNonPositive(select(exponent < V(-70), V(kMasked), exponent)).raw;
}

// The score with its ALiBi term, or masked. `distance` is the key's index minus the row's position.
template <class Mask>
HWY_INLINE Vec<float> adjusted(Vec<float> score, Vec<float> slope, Vec<float> distance, Mask isVisible) {
    return select(isVisible, fma(slope, distance, score), Vec<float>(kMasked));
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
