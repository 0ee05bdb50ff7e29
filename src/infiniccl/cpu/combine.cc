#include "infiniccl/cpu/combine.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniccl/cpu/combine.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

template <class V> HWY_INLINE V combined(infinicclReduceOp_t reduction, V a, V b) {
    if (reduction == INFINICCL_SUM || reduction == INFINICCL_AVG) return a + b;
    if (reduction == INFINICCL_PROD) return a * b;
    const V extreme = select(reduction == INFINICCL_MAX ? b > a : b < a, b, a);
    if constexpr (kHasIntegerLanes<V>) {
        return extreme;
    } else {
        return select(hn::IsNaN(b.raw), b, extreme);
    }
}

template <class T>
HWY_FLATTEN void combineSpans(void *result, std::span<const void *const> inputs, int64_t count,
                              infinicclReduceOp_t reduction) {
    using V = VecFor<T>;
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        Block<V> total = position.load(static_cast<const T *>(inputs[0]));
        for (const void *input : inputs.subspan(1)) {
            total = map([&](V a, V b) HWY_ATTR { return combined(reduction, a, b); }, total,
                        position.load(static_cast<const T *>(input)));
        }
        if (reduction == INFINICCL_AVG) total = map([&](V sum) HWY_ATTR { return sum / V(inputs.size()); }, total);
        position.store(total, static_cast<T *>(result));
    });
}

auto combinerOf(Dtype dtype) {
    switch (dtype) {
    case kI32: return &combineSpans<int32_t>;
    case kI64: return &combineSpans<int64_t>;
    case INFINI_DTYPE_U32: return &combineSpans<uint32_t>;
    case INFINI_DTYPE_U64: return &combineSpans<uint64_t>;
    default: return withFloatUpTo32(dtype, []<class T>() { return &combineSpans<T>; });
    }
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini::cpu {
HWY_EXPORT(combinerOf);
} // namespace infini::cpu

void infini::ccl::combine(void *result, std::span<const void *const> inputs, int64_t count, Dtype dtype,
                          infinicclReduceOp_t reduction) {
    using namespace cpu;
    HWY_DYNAMIC_DISPATCH(combinerOf)(dtype)(result, inputs, count, reduction);
}
#endif
