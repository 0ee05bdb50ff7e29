// Loops over lines of F32 that are padded to whole vectors.
#if defined(INFINI_CPU_PADDED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_PADDED_INL_H
#undef INFINI_CPU_PADDED_INL_H
#else
#define INFINI_CPU_PADDED_INL_H
#endif

#include "common/cpu/convert-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

// result[i] = function(lines[i]...)
template <class Function, class... Lines>
HWY_INLINE void mapLines(float *result, int64_t count, const Function &function, const Lines *...lines) {
    for (int64_t i = 0; i < count; i += Vec<float>::kLanes)
        storeVec(function(loadVec<Vec<float>>(lines + i)...), result + i);
}

// The sum of function(lines[i]...), to which the padding must add nothing.
template <class Function, class... Lines>
HWY_INLINE float sumOfLines(int64_t count, const Function &function, const Lines *...lines) {
    Vec<float> sum(0);
    for (int64_t i = 0; i < count; i += Vec<float>::kLanes) sum = sum + function(loadVec<Vec<float>>(lines + i)...);
    return firstLane(sumOfLanes(sum));
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
