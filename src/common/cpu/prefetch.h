#pragma once

#include "common/cpu/element.h"

#include <hwy/base.h>

namespace infini::cpu {

inline constexpr int kToFirstLevel = 3, kToSecondLevel = 2;

template <int kLocality> HWY_INLINE void prefetchLine(const void *address) {
    __builtin_prefetch(address, 0, kLocality);
    asm volatile(""); // Otherwise GCC drops a call of a function that only prefetches.
}

// Intel's cores follow each page on its own, and keep too few loads in flight for a single one.
inline bool readsPagesFasterTogether() {
#if HWY_ARCH_X86
    return __builtin_cpu_is("intel");
#else
    return false;
#endif
}

// What to prefetch at `at`, in memory that is read from end to end: the next eight pages, a piece of each in turn.
template <class T> HWY_INLINE const T *acrossNextPages(const T *at) {
    constexpr uintptr_t kPiece = 128, kPage = 4096, kPages = 8, kWindow = kPages * kPage;
    const auto address = reinterpret_cast<uintptr_t>(at);
    const uintptr_t piece = address % kWindow / kPiece;
    const uintptr_t offset = piece % kPages * kPage + piece / kPages * kPiece;
    return at + (kWindow + offset - piece * kPiece) / sizeof(T);
}

// For spans that are short and far apart, which the hardware does not foresee.
template <class T> HWY_INLINE void prefetchSpan(const T *span, int64_t length) {
    for (int64_t i = 0; i < length; i += kCacheLine / sizeof(T)) prefetchLine<kToSecondLevel>(span + i);
}

} // namespace infini::cpu
