#include "infiniop/devices/cpu/converter.h"

#include <tuple>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/devices/cpu/converter.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPiece = 256; // Of a strided line, which passes through a dense one.

template <class T> HWY_FLATTEN void widenLine(float *values, const void *line, int64_t count, int64_t stride) {
    const T *source = static_cast<const T *>(line);
    T dense[kPiece];
    for (int64_t first = 0, size = 0; first < count; first += size) {
        size = stride == 1 ? count : std::min(kPiece, count - first);
        for (int64_t i = 0; i < size && stride != 1; ++i) dense[i] = source[(first + i) * stride];
        convertSpan(values + first, stride == 1 ? source : dense, size);
    }
}

template <class T> HWY_FLATTEN void narrowLine(void *line, const float *values, int64_t count, int64_t stride) {
    T *target = static_cast<T *>(line);
    T dense[kPiece];
    for (int64_t first = 0, size = 0; first < count; first += size) {
        size = stride == 1 ? count : std::min(kPiece, count - first);
        convertSpan(stride == 1 ? target : dense, values + first, size);
        for (int64_t i = 0; i < size && stride != 1; ++i) target[(first + i) * stride] = dense[i];
    }
}

template <class T> void roundLine(float *values, int64_t count) {
    T rounded[kPiece];
    for (int64_t first = 0; first < count; first += kPiece) {
        narrowLine<T>(rounded, values + first, std::min(kPiece, count - first), 1);
        widenLine<T>(values + first, rounded, std::min(kPiece, count - first), 1);
    }
}

std::tuple<Converter::Widen, Converter::Narrow, Converter::Round> conversionsOf(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() { return std::tuple{&widenLine<T>, &narrowLine<T>, &roundLine<T>}; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
infini::cpu::Converter::Converter(Isa isa, Dtype dtype) : bytes_(sizeOf(dtype)) {
    std::tie(widen_, narrow_, round_) = INFINI_FOR_ISA(isa, conversionsOf)(dtype);
}
#endif
