#include "infiniop/index/scatter/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/index/scatter/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using scattering::Combine;

#include "infiniop/index/scatter/formulas-device.h"

template <class T> struct Slices {
    using Total = Wide<T>;
    using V = Vec<Total>;
    static constexpr int64_t kPiece = 512;

    // Calls visit(dense elements, first, count) for pieces that cover a span.
    template <class Visit>
    static HWY_INLINE void forEachPiece(const void *data, int64_t stride, int64_t count, const Visit &visit) {
        T gathered[kPiece];
        for (int64_t first = 0; first < count; first += kPiece) {
            const T *piece = static_cast<const T *>(data) + first * stride;
            const int64_t size = std::min(kPiece, count - first);
            for (int64_t i = 0; stride != 1 && i < size; ++i) gathered[i] = piece[i * stride];
            visit(stride == 1 ? piece : gathered, first, size);
        }
    }

    static HWY_FLATTEN void load(void *totals, const void *elements, int64_t stride, int64_t count) {
        forEachPiece(elements, stride, count, [&](const T *piece, int64_t first, int64_t size) HWY_ATTR {
            convertSpan(static_cast<Total *>(totals) + first, piece, size);
        });
    }

    static HWY_FLATTEN void combine(void *totals, const void *elements, int64_t stride, int64_t count,
                                    const scattering::Rule &rule) {
        const V alpha(rule.alphaAs<Total>());
        const auto apply = [alpha, how = rule.combine](V total, V update)
                               HWY_ATTR { return combined(how, total, update, alpha); };
        forEachPiece(elements, stride, count, [&](const T *piece, int64_t first, int64_t size) HWY_ATTR {
            Total *part = static_cast<Total *>(totals) + first;
            forEachBlock<V>(0, size, size, [&](const auto &position) HWY_ATTR {
                position.store(map(apply, position.load(part), position.load(piece)), part);
            });
        });
    }

    static HWY_FLATTEN void store(const void *totals, void *elements, int64_t stride, int64_t count) {
        T rounded[kPiece];
        for (int64_t first = 0; first < count; first += kPiece) {
            T *piece = static_cast<T *>(elements) + first * stride;
            const int64_t size = std::min(kPiece, count - first);
            convertSpan(stride == 1 ? piece : rounded, static_cast<const Total *>(totals) + first, size);
            for (int64_t i = 0; stride != 1 && i < size; ++i) piece[i * stride] = rounded[i];
        }
    }
};

scattering::CpuKernels scatterKernels(Dtype dtype) {
    const auto kernelsOf = []<class T>() {
        return scattering::CpuKernels{&Slices<T>::load, &Slices<T>::combine, &Slices<T>::store};
    };
    if (dtype == INFINI_DTYPE_U32) return kernelsOf.operator()<int32_t>();
    if (dtype == INFINI_DTYPE_U64) return kernelsOf.operator()<int64_t>();
    return withFloat(dtype, kernelsOf);
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

scattering::CpuKernels scattering::kernelsFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, scatterKernels)(dtype);
}

} // namespace infini
#endif
