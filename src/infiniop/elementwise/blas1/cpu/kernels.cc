#include "infiniop/elementwise/blas1/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/blas1/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

#include "infiniop/elementwise/blas1/formulas-device.h"

template <class Formula, class T> HWY_FLATTEN void updateDense(const blas1::Args &args, int64_t count) {
    using V = Vec<Wide<T>>;
    constexpr int64_t kAhead = 2048 / sizeof(T);
    V scalars[Formula::kScalars + 1] = {};
    for (int i = 0; i < Formula::kScalars; ++i)
        scalars[i] = V(firstLane(Edge<V>(0, 1, 1).load(static_cast<const T *>(args.scalars[i])).first));
    T *const x = static_cast<T *>(args.x);
    T *const y = static_cast<T *>(args.y);
    int64_t ahead = kAhead;
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        if constexpr (Formula::kX != Use::kNone) prefetchBlock<V>(x + ahead);
        prefetchBlock<V>(y + ahead);
        ahead += Block<V>::kSize;
        Block<V> ys = position.load(y);
        Block<V> xs = Formula::kX == Use::kNone ? ys : position.load(x);
        Formula()(scalars, xs.first, ys.first);
        Formula()(scalars, xs.second, ys.second);
        if constexpr (Formula::kX == Use::kUpdate) position.store(xs, x);
        position.store(ys, y);
    });
}

template <class Formula> struct UpdateOf {
    template <class T> blas1::CpuUpdate operator()() const {
        return {&updateDense<Formula, T>, Formula::kX != Use::kNone, Formula::kX == Use::kUpdate};
    }
};

blas1::CpuUpdate updateKernel(const blas1::Update &update) {
#define INFINI_MATCH(Formula)                                                                                          \
    if (update.formula == #Formula) return withFloat(update.dtype, UpdateOf<Formula>());
    INFINI_ARITHMETIC_UPDATES(INFINI_MATCH)
#undef INFINI_MATCH
    REQUIRE(update.formula == "Exchange", kInternal, "there is no update {}", update.formula);
    return withWord(sizeOf(update.dtype), UpdateOf<Exchange>());
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

blas1::CpuUpdate blas1::updateFor(cpu::Isa isa, const Update &update) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, updateKernel)(update);
}

} // namespace infini
#endif
