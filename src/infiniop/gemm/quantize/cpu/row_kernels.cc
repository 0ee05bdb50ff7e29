#include "infiniop/gemm/quantize/cpu/row_kernels.h"

#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/gemm/quantize/cpu/row_kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/gemm/quantize/cpu/f8-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using V = Vec<float>;
using f8::Int32s;

HWY_INLINE hn::Vec<Int32s> roundToI8(V x) {
    return hn::NearestInt(select(isNumber(x), quickMin(quickMax(x, V(-127)), V(127)), V(0)).raw);
}

template <bool kToF8> HWY_FLATTEN void encode(int8_t *codes, const float *values, int64_t count, float scale) {
    const hn::Rebind<int8_t, Int32s> bytes;
    f8::convertInBlocks(codes, values, count, [&](int8_t *to, const float *from) HWY_ATTR {
#pragma GCC unroll 2
        for (int i = 0; i < f8::kBlock; i += V::kLanes) {
            const V scaled = loadVec<V>(from + i) / V(scale);
            hn::StoreU(hn::DemoteTo(bytes, kToF8 ? f8::encode(scaled) : roundToI8(scaled)), bytes, to + i);
        }
    });
}

HWY_FLATTEN void decodeF8(float *values, const int8_t *codes, int64_t count) { f8::decodeSpan(values, codes, count); }

// As integers, magnitudes keep their order, with NaN above all.
HWY_FLATTEN float largest(const float *values, int64_t count) {
    auto greatest = hn::Zero(Int32s());
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        const Block<V> block = position.mask(position.load(values), V(0));
        greatest = hn::Max(greatest, hn::Max(hn::BitCast(Int32s(), abs(block.first).raw),
                                             hn::BitCast(Int32s(), abs(block.second).raw)));
    });
    return std::bit_cast<float>(hn::GetLane(hn::MaxOfLanes(Int32s(), greatest)));
}

HWY_FLATTEN void rmsNorm(float *values, const float *weight, int64_t count, float epsilon) {
    Block<V> squares{V(0), V(0)};
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        squares = map([](V x, V sum) HWY_ATTR { return fma(x, x, sum); }, position.mask(position.load(values), V(0)),
                      squares);
    });
    const float mean = firstLane(sumOfLanes(squares.first + squares.second)) / static_cast<float>(count);
    const V factor(1 / std::sqrt(mean + epsilon));
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        const Block<V> weights = weight != nullptr ? position.load(weight) : Block<V>{V(1), V(1)};
        position.store(map([&](V x, V w) HWY_ATTR { return x * factor * w; }, position.load(values), weights), values);
    });
}

HWY_FLATTEN void swiglu(float *gate, const float *up, int64_t count) {
    forEachBlock<V>(0, count, count, [&](const auto &position) HWY_ATTR {
        position.store(
            map([](V g, V u) HWY_ATTR { return timesSigmoid(g, g) * u; }, position.load(gate), position.load(up)),
            gate);
    });
}

quantize::RowKernels quantizingRowKernels() {
    return {&encode<true>, &encode<false>, &decodeF8, &largest, &rmsNorm, &swiglu};
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

quantize::RowKernels quantize::rowKernelsFor(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, quantizingRowKernels)();
}

} // namespace infini
#endif
