// The register tile of products in which one side is read where it lies, an element at a time, and the other is packed
// into a *panel*: three vectors wide, with one such line for each step along the sum.
#if defined(INFINI_CPU_PANEL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_PANEL_INL_H
#undef INFINI_CPU_PANEL_INL_H
#else
#define INFINI_CPU_PANEL_INL_H
#endif

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

// Whether this target has code for Device::multipliesBf16. Then a "float" of a panel may be a pair of BF16.
inline constexpr bool kHasPairs = HWY_ARCH_X86 && HWY_TARGET == HWY_AVX3;

inline constexpr int kPanelVectors = 3;
inline constexpr int kPanelWidth = kPanelVectors * Vec<float>::kLanes;

// sums + a * b, where with kPairs each lane of a and b has two terms. Those count subnormals as 0.
template <bool kPairs> HWY_INLINE Vec<float> multiplyAdd(Vec<float> a, Vec<float> b, Vec<float> sums) {
    static_assert(kHasPairs || !kPairs);
    if constexpr (kPairs) {
        // The intrinsic would need a target of its own, and so a fourth compilation of every kernel.
        asm("vdpbf16ps %2, %1, %0" : "+v"(sums.raw.raw) : "v"(a.raw.raw), "v"(b.raw.raw));
        return sums;
    } else {
        return fma(a, b, sums);
    }
}

#if HWY_TARGET == HWY_AVX3
// The lanes of one vector and then those of the other. Like the products of pairs, it counts subnormals as 0.
HWY_INLINE __m512i roundedToBF16(Vec<float> first, Vec<float> second) {
    __m512i both;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(both) : "v"(first.raw.raw), "v"(second.raw.raw));
    return both;
}
#endif

struct PanelTile {
    static constexpr int kRows = kHas32Registers ? 8 : 4;

    // Calls visit(sum, offset), with each sum's offset in kRows lines of a panel.
    template <class Visit> HWY_INLINE void forEach(const Visit &visit) {
#pragma GCC unroll 8
        for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 3
            for (int v = 0; v < kPanelVectors; ++v) visit(sums[row][v], row * kPanelWidth + v * Vec<float>::kLanes);
        }
    }

    // Adds the sum over l < steps of (the four bytes at a + row * rowBytes + l * stepBytes) * (line l of the panel).
    template <bool kPairs>
    HWY_INLINE void add(const void *a, int64_t rowBytes, int64_t stepBytes, const float *panel, int64_t steps) {
        const char *column = static_cast<const char *>(a);
#if HWY_TARGET != HWY_AVX3 // There GCC would spill the sums.
#pragma GCC unroll 2
#endif
        for (int64_t l = 0; l < steps; ++l, column += stepBytes, panel += kPanelWidth) {
            Vec<float> line[kPanelVectors];
#pragma GCC unroll 3
            for (int v = 0; v < kPanelVectors; ++v) line[v] = loadVec<Vec<float>>(panel + v * Vec<float>::kLanes);
#pragma GCC unroll 8
            for (int row = 0; row < kRows; ++row) {
                float factor = 0;
                std::memcpy(&factor, column + row * rowBytes, sizeof(factor));
#pragma GCC unroll 3
                for (int v = 0; v < kPanelVectors; ++v)
                    sums[row][v] = multiplyAdd<kPairs>(Vec<float>(factor), line[v], sums[row][v]);
            }
        }
    }

    Vec<float> sums[kRows][kPanelVectors];
};

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
