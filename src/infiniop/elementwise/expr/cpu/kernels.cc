#include "infiniop/elementwise/expr/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/expr/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

#include "infiniop/elementwise/formulas/basic-device.h"
#include "infiniop/elementwise/formulas/operators/add-device.h"

template <class Formula, class T> HWY_FLATTEN void reduce(void *result, const void *values, int64_t count) {
    using V = Vec<T>;
    using Limits = std::numeric_limits<T>;
    const V start(std::is_same_v<Formula, Add> ? 0 : (Limits::has_infinity ? -Limits::infinity() : Limits::lowest()));
    Block<V> current{start, start};
    Block<V> resting = current; // The two take turns, which gives four independent chains of arithmetic.
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        const Block<V> combined =
            map(Formula(), current, position.mask(position.load(static_cast<const T *>(values)), start));
        current = resting;
        resting = combined;
    });
    const Block<V> both = map(Formula(), current, resting);
    if constexpr (std::is_same_v<Formula, Add>)
        return void(*static_cast<T *>(result) = firstLane(sumOfLanes(both.first + both.second)));
    HWY_ALIGN T lanes[V::kLanes];
    storeVec(Formula()(both.first, both.second), lanes);
    for (int half = V::kLanes / 2; half > 0; half /= 2) {
        for (int i = 0; i < half; ++i) lanes[i] = firstLane(Formula()(V(lanes[i]), V(lanes[i + half])));
    }
    *static_cast<T *>(result) = lanes[0];
}

expr::ReduceKernel reducing(Dtype dtype, bool isSum) {
    return withArithmetic(
        dtype, [&]<class T>() -> expr::ReduceKernel { return isSum ? &reduce<Add, T> : &reduce<Maximum, T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

expr::ReduceKernel expr::findReduction(cpu::Isa isa, Dtype dtype, bool isSum) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, reducing)(dtype, isSum);
}

} // namespace infini
#endif
