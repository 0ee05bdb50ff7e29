// The lanes that a mask chooses.
#if defined(INFINI_CPU_MASKS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef INFINI_CPU_MASKS_INL_H
#undef INFINI_CPU_MASKS_INL_H
#else
#define INFINI_CPU_MASKS_INL_H
#endif

#include "common/cpu/vector-inl.h"

#include <array>
#include <bit>

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {

template <class Tag> HWY_INLINE uint64_t bitsOfMask(Tag tag, hn::Mask<Tag> mask) {
    uint64_t bits = 0;
    hn::StoreMaskBits(tag, mask, reinterpret_cast<uint8_t *>(&bits));
    return bits;
}

// Writes a whole vector that begins with the chosen lanes, and returns their number.
template <class Tag>
HWY_INLINE int64_t storeChosen(Tag tag, hn::Vec<Tag> x, hn::Mask<Tag> chosen, hn::TFromD<Tag> *list) {
    if constexpr (HWY_TARGET <= HWY_AVX3) {
        hn::StoreU(hn::Compress(x, chosen), tag, list);
    } else {
        // Highway 1.0 copies its own table to the stack at every call.
        using Index = hwy::MakeSigned<hn::TFromD<Tag>>;
        constexpr size_t kLanes = hn::MaxLanes(Tag());
        static constexpr auto kOrders = [] {
            std::array<std::array<Index, kLanes>, size_t{1} << kLanes> orders{};
            for (size_t bits = 0; bits < orders.size(); ++bits) {
                for (size_t rest = bits, at = 0; rest != 0; rest &= rest - 1)
                    orders[bits][at++] = std::countr_zero(rest);
            }
            return orders;
        }();
        hn::StoreU(hn::TableLookupLanes(x, hn::SetTableIndices(tag, kOrders[bitsOfMask(tag, chosen)].data())), tag,
                   list);
    }
    return static_cast<int64_t>(hn::CountTrue(tag, chosen));
}

} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
