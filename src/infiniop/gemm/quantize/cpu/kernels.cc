#include "infiniop/gemm/quantize/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/quantize/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using quantize::Scaling;
using V = Vec<float>;
using Integers = hn::ScalableTag<int32_t>;
using Codes = hn::Rebind<int8_t, Integers>;
constexpr int64_t kSize = Block<V>::kSize;

#include "infiniop/gemm/quantize/formulas-device.h"

// Truncating this gives the code, which is 0 for NaN.
HWY_INLINE V beforeTruncation(V value, const Scaling &scaling) {
    if (scaling.isTiny) [[unlikely]]
        value = value * V(Scaling::kBoost);
    const V scaled = fma(value, V(scaling.factor), V(scaling.zero));
    return nudged(select(isNumber(scaled), quickMin(quickMax(scaled, V(scaling.least)), V(127)), V(0)));
}

template <class T> HWY_FLATTEN void encode(int8_t *codes, const void *input, int64_t count, const Scaling &given) {
    const Scaling scaling = given; // The stores might change the original.
    const auto encodeBlock = [&](int8_t *to, const T *from) HWY_ATTR {
        for (int i = 0; i < kSize; i += V::kLanes)
            hn::StoreU(
                hn::DemoteTo(Codes(), hn::ConvertTo(Integers(), beforeTruncation(loadVec<V>(from + i), scaling).raw)),
                Codes(), to + i);
    };
    const T *values = static_cast<const T *>(input);
    const int64_t whole = count / kSize * kSize;
    const int64_t ahead =
        std::min<int64_t>(count, 8192); // As a rule the next row, which is then measured in the cache.
    for (int64_t i = 0; i < whole; i += kSize) {
        prefetchBlock<V>(values + i + ahead);
        encodeBlock(codes + i, values + i);
    }
    if (whole == count) return;
    T rest[kSize] = {};
    int8_t restCodes[kSize];
    std::copy(values + whole, values + count, rest);
    encodeBlock(restCodes, rest);
    std::copy_n(restCodes, count - whole, codes + whole);
}

template <class T> HWY_FLATTEN void decode(void *output, const int8_t *codes, int64_t count, float scale, bool stream) {
    constexpr int64_t kPiece = 1024;
    HWY_ALIGN float values[kPiece];
    T *y = static_cast<T *>(output);
    for (int64_t first = 0, size = 0; first < count; first += size) {
        size = std::min(count - first, first == 0 ? kPiece - kCacheLine + elementsToLine(y) : kPiece);
        int64_t i = 0;
        for (; i + V::kLanes <= size; i += V::kLanes)
            storeVec(V(hn::ConvertTo(V::Tag(), hn::PromoteTo(Integers(), hn::LoadU(Codes(), codes + first + i)))) *
                         V(scale),
                     values + i);
        for (; i < size; ++i) values[i] = static_cast<float>(codes[first + i]) * scale;
        forEachOutputBlock<V>(y + first, size, stream, [&](const auto &position, bool streaming) HWY_ATTR {
            position.store(position.load(values), y + first, streaming);
        });
    }
}

template <class T> HWY_FLATTEN Scaling measure(const void *input, int64_t count, bool hasZero) {
    const V lowest(-std::numeric_limits<float>::infinity());
    Block<V> greatest{lowest, lowest}, ofNegatives = greatest;
    const auto greater = [](V a, V b) HWY_ATTR { return select(b > a, b, a); }; // Passes over NaN, as the GPU does.
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        const Block<V> block = position.load(static_cast<const T *>(input));
        greatest = map(greater, greatest, position.mask(block, lowest));
        ofNegatives = map(greater, ofNegatives, position.mask({-block.first, -block.second}, lowest));
    });
    const auto overLanes = [&](Block<V> block)
                               HWY_ATTR { return firstLane(maxOfLanes(greater(block.first, block.second))); };
    return Scaling::ofRow(-overLanes(ofNegatives), overLanes(greatest), hasZero);
}

quantize::CpuKernels quantizeKernels(Dtype dtype) {
    return withFloatUpTo32(dtype, []<class T>() { return quantize::CpuKernels{&encode<T>, &decode<T>, &measure<T>}; });
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

quantize::CpuKernels quantize::kernelsFor(cpu::Isa isa, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, quantizeKernels)(dtype);
}

} // namespace infini
#endif
