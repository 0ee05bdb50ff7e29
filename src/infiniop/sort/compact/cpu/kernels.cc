#include "infiniop/sort/compact/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/sort/compact/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/masks-inl.h"

#include <bit>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

template <class T> int64_t mark(uint64_t *marks, const void *data, int64_t count, uint64_t significant) {
    const hn::ScalableTag<T> tag;
    const T *elements = static_cast<const T *>(data);
    const auto wanted = hn::Set(tag, static_cast<T>(significant));
    int64_t found = 0;
    for (; count > 0; count -= 64, elements += 64) {
        uint64_t bits = 0;
        if (count >= 64) {
            for (int i = 0; i < 64; i += Vec<T>::kLanes)
                bits |= bitsOfMask(tag, hn::Not(hn::Eq(hn::And(hn::LoadU(tag, elements + i), wanted), hn::Zero(tag))))
                        << i;
        } else {
            for (int i = 0; i < count; ++i) bits |= uint64_t{(elements[i] & significant) != 0} << i;
        }
        *marks++ = bits;
        found += std::popcount(bits);
    }
    return found;
}

compact::MarkKernel markKernel(int elementBytes) {
    return withWord(elementBytes, []<class T>() -> compact::MarkKernel { return &mark<T>; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

compact::MarkKernel compact::markKernelFor(cpu::Isa isa, int elementBytes) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, markKernel)(elementBytes);
}

} // namespace infini
#endif
