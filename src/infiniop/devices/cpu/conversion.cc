#include "infiniop/devices/cpu/conversion.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/devices/cpu/conversion.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

#include "infiniop/devices/cast-device.h"

template <class To, class From>
HWY_FLATTEN void convert(void *dstBytes, const void *srcBytes, int64_t count, bool stream) {
    To *dst = static_cast<To *>(dstBytes);
    const From *src = static_cast<const From *>(srcBytes);
    if constexpr (std::is_same_v<Wide<To>, float> && std::is_same_v<Wide<From>, float>) {
        forEachOutputBlock<Vec<float>>(dst, count, stream, [&](const auto &position, bool streaming) HWY_ATTR {
            position.store(position.load(src), dst, streaming);
        });
    } else if constexpr (kIsHalf<To>) { // Through F32, as in PyTorch.
        constexpr int64_t kBatch = 256;
        HWY_ALIGN float floats[kBatch];
        for (int64_t i = 0; i < count; i += kBatch) {
            convert<float, From>(floats, src + i, std::min(kBatch, count - i), false);
            convert<To, float>(dst + i, floats, std::min(kBatch, count - i), false);
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < count; ++i) dst[i] = castTo<To>(src[i]);
    }
}

template <class Visit> auto withInteger(Dtype dtype, const Visit &visit) {
    switch (dtype) {
    case INFINI_DTYPE_BOOL: return visit.template operator()<Bool>();
    case INFINI_DTYPE_I8: return visit.template operator()<int8_t>();
    case INFINI_DTYPE_I16: return visit.template operator()<int16_t>();
    case kI32: return visit.template operator()<int32_t>();
    case kI64: return visit.template operator()<int64_t>();
    case INFINI_DTYPE_U16: return visit.template operator()<uint16_t>();
    case INFINI_DTYPE_U32: return visit.template operator()<uint32_t>();
    default: return visit.template operator()<uint8_t>();
    }
}

ConvertKernel conversion(Dtype from, Dtype to) {
    using Kernel = ConvertKernel;
    if (from == kF16) return &convert<float, F16>;
    if (from == kBF16) return &convert<float, BF16>;
    if (from == INFINI_DTYPE_BOOL) return &convert<float, Bool>;
    if (from != kF32 && from != kF64 && from != kI64)
        return withInteger(from, []<class From>() -> Kernel { return &convert<int64_t, From>; });
    return withArithmetic(from, [&]<class From>() {
        const auto kernel = []<class To>() -> Kernel { return &convert<To, From>; };
        return kFloats.has(to) ? withFloat(to, kernel) : withInteger(to, kernel);
    });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

cpu::ConvertKernel cpu::findConversion(cpu::Isa isa, Dtype from, Dtype to) {
    return INFINI_FOR_ISA(isa, conversion)(from, to);
}

} // namespace infini
#endif
