// The formulas for one SIMD target, and what the row and the column kernels both do with them.
#if defined(INFINI_REDUCE_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_REDUCE_FORMULAS_INL_H
#undef INFINI_REDUCE_FORMULAS_INL_H
#else
#define INFINI_REDUCE_FORMULAS_INL_H
#endif

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/reduce/norm/normalize.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

#include "infiniop/reduce/norm/formulas-device.h"

template <class Visit> auto withFormula(norm::Kind kind, const Visit &visit) {
#define INFINI_MATCH(Formula)                                                                                          \
    if (kind == norm::Kind::k##Formula) return visit.template operator()<Formula>();
    INFINI_NORMALIZATIONS(INFINI_MATCH)
#undef INFINI_MATCH
    fail(kInternal, "unknown normalisation");
}

// A pivot is found by reducing the elements into firstPivot() with combinePivot(). A mean is then divided by the count.
template <class Formula, class V> HWY_INLINE V firstPivot() {
    return V(Formula::kPivot == Pivot::kMax ? std::numeric_limits<typename V::Lane>::lowest() : 0);
}

template <class Formula, class V> HWY_INLINE V combinePivot(V pivot, V x) {
    return Formula::kPivot == Pivot::kMax ? quickMax(x, pivot) : pivot + x;
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
