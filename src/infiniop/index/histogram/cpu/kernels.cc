#include "infiniop/index/histogram/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/index/histogram/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void countBins(int64_t *counts, const void *elements, int64_t stride, int64_t count,
                           const histogram::Bins &anyBins) {
    constexpr int64_t kPiece = 512;
    const histogram::Bins bins = anyBins; // A copy cannot alias the counts.
    T gathered[kPiece];
    Wide<T> values[kPiece];
    int places[kPiece];
    for (int64_t first = 0; first < count; first += kPiece) {
        const T *piece = static_cast<const T *>(elements) + first * stride;
        const int64_t size = std::min(kPiece, count - first);
        for (int64_t i = 0; stride != 1 && i < size; ++i) gathered[i] = piece[i * stride];
        convertSpan(values, stride == 1 ? piece : gathered, size);
#pragma omp simd
        for (int64_t i = 0; i < size; ++i) places[i] = bins.binOf(values[i]);
#pragma GCC unroll 4
        for (int64_t i = 0; i < size; ++i) ++counts[places[i]];
    }
}

histogram::CountKernel countKernel(Dtype dtype) {
    return withFloat(dtype, []<class T>() -> histogram::CountKernel { return &countBins<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

histogram::CountKernel histogram::kernelFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, countKernel)(dtype);
}

} // namespace infini
#endif
