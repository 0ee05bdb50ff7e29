#pragma once

#include "infiniop/devices/cpu/element.h"

#include <hwy/base.h>

namespace infini::cpu {

inline constexpr int kToFirstLevel = 3, kToSecondLevel = 2;

template <int kLocality> HWY_INLINE void prefetchLine(const void *address) {
    __builtin_prefetch(address, 0, kLocality);
    asm volatile(""); // Otherwise GCC drops a call of a function that only prefetches.
}

// For spans that are short and far apart, which the hardware does not foresee.
template <class T> HWY_INLINE void prefetchSpan(const T *span, int64_t length) {
    for (int64_t i = 0; i < length; i += kCacheLine / sizeof(T)) prefetchLine<kToSecondLevel>(span + i);
}

} // namespace infini::cpu
