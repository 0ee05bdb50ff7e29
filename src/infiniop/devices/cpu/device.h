#pragma once

#include "infiniop/core/device.h"

namespace infini::cpu {

// The instruction sets that kernels are compiled for. The baseline is SSE4.2 on x86-64 and NEON on Arm.
enum class Isa : uint8_t { kBaseline, kAvx2, kAvx512 };

// Picks the version of a function that Highway compiled for an instruction set.
#define INFINI_FOR_ISA(isa, function)                                                                                  \
    ::infini::cpu::pickVersion(isa, &HWY_STATIC_DISPATCH(function), HWY_CHOOSE_AVX2(function),                         \
                               HWY_CHOOSE_AVX3(function))

template <class Function>
Function *pickVersion(Isa isa, Function *baseline, std::type_identity_t<Function> *avx2,
                      std::type_identity_t<Function> *avx512) {
    if (isa >= Isa::kAvx512 && avx512 != nullptr) return avx512;
    return isa >= Isa::kAvx2 && avx2 != nullptr ? avx2 : baseline;
}

struct Device final : infini::Device {
    static constexpr infiniDevice_t kType = INFINI_DEVICE_CPU;

    explicit Device(int id);

    AddressCheck addressCheck() const override;

    // Whether a run on this many items should write around the cache: its output would be evicted unread,
    // and ordinary stores would first fetch every line that they overwrite.
    bool shouldStream(int64_t items, int64_t bytesPerItem) const { return items > cacheBytes / bytesPerItem; }

    Isa isa;
    bool isaIsCapped;    // By INFINI_CPU_ISA.
    bool multipliesBf16; // Whether it has, and may use, the AVX-512 instruction for pairs of BF16.
    int64_t cacheBytes;
};

} // namespace infini::cpu
