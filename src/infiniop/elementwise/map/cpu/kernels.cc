// Compiles every formula for every dtype and SIMD target.
#include "infiniop/elementwise/map/cpu/kernels.h"

#include "infiniop/elementwise/formulas/catalogue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/map/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "common/cpu/span-inl.h"
#include "infiniop/devices/cpu/special-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using elementwise::DenseKernel;
using elementwise::Parameters;
using Operands = elementwise::Map::Args;

#include "infiniop/elementwise/formulas/all.inc"
#include "infiniop/elementwise/formulas/basic-device.h"
#include "infiniop/elementwise/map/numbers-device.h"

// All that is compiled for each formula: a loop over the whole blocks of [begin, end).
struct BlockLoop {
    void (*run)(const Operands &operands, int64_t begin, int64_t end, const Parameters &parameters, bool stream);
    int inputs;
};

template <class Formula, class T, size_t... kInput>
HWY_FLATTEN void evaluateBlocks(const Operands &operands, int64_t begin, int64_t end, const Parameters &parameters,
                                bool stream) {
    using V = VecFor<T>;
    Formula formula;
    std::memcpy(&formula, parameters.bytes.data(), sizeof(Formula));
    T *const output = static_cast<T *>(operands.output);
    const std::array inputs{static_cast<const T *>(operands.inputs[kInput])...};
    for (Whole<V> position{begin}; position.at < end; position.at += Block<V>::kSize)
        position.store(map(formula, position.load(inputs[kInput])...), output, stream);
}

// The elements [begin, end) of spans of `count`, fewer than a block. If they can be, they are read in a whole one.
template <class T>
HWY_NOINLINE void evaluateEdge(BlockLoop loop, const Operands &operands, int64_t begin, int64_t end, int64_t count,
                               const Parameters &parameters) {
    constexpr int64_t kSize = Block<VecFor<T>>::kSize;
    constexpr size_t kPiece = kSize * sizeof(T) / 2;
    HWY_ALIGN T buffers[1 + elementwise::kMaxInputs][kSize];
    const int64_t at = std::max<int64_t>(std::min(begin, count - kSize), 0);
    Operands block{buffers[0]};
    for (int i = 0; i < loop.inputs; ++i) {
        block.inputs[i] = static_cast<const T *>(operands.inputs[i]) + at;
        if (count >= kSize) continue;
        std::memset(buffers[1 + i], 0, sizeof(buffers[0]));
        copyFewBytes<kPiece>(buffers[1 + i], operands.inputs[i], count * sizeof(T));
        block.inputs[i] = buffers[1 + i];
    }
    loop.run(block, 0, kSize, parameters, false);
    copyFewBytes<kPiece>(static_cast<T *>(operands.output) + begin, buffers[0] + (begin - at),
                         (end - begin) * sizeof(T));
}

// Only whole cache lines are streamed: mixing the two kinds of store in a line is very slow.
template <class T>
HWY_NOINLINE void evaluateSpan(const Operands &operands, int64_t count, const Parameters &parameters, bool stream,
                               BlockLoop loop) {
    const auto part = [&](int64_t begin, int64_t end, bool streaming) HWY_ATTR {
        const int64_t edge = end - (end - begin) % Block<VecFor<T>>::kSize;
        if (begin < edge) loop.run(operands, begin, edge, parameters, streaming);
        if (edge < end) evaluateEdge<T>(loop, operands, edge, end, count, parameters);
    };
    if (!stream) return part(0, count, false);
    const Lines lines = wholeLinesOf<VecFor<T>>(static_cast<const T *>(operands.output), count);
    part(0, lines.begin, false);
    part(lines.begin, lines.end, true);
    part(lines.end, count, false);
}

template <class Formula, class T, size_t... kInput>
void evaluate(const Operands &operands, int64_t count, const Parameters &parameters, bool stream) {
    evaluateSpan<T>(operands, count, parameters, stream, {&evaluateBlocks<Formula, T, kInput...>, sizeof...(kInput)});
}

template <class Formula, class T, size_t... kInput> DenseKernel kernelWith(std::index_sequence<kInput...> /*inputs*/) {
    return &evaluate<Formula, T, kInput...>;
}

// A primitive is only ever given the types that arithmetic is done in.
template <class Formula, bool kIsPrimitive> DenseKernel kernelOf(Dtype dtype, bool withNumbers) {
    const auto kernel = [&]<class T>() {
        constexpr int kInputs = elementwise::kInputsOf<Formula>;
        if constexpr (constexpr int kCount = elementwise::kNumbersOf<Formula>; kCount > 0) {
            if (withNumbers)
                return kernelWith<WithNumbers<Formula, kCount>, T>(std::make_index_sequence<kInputs - kCount>{});
        }
        return kernelWith<Formula, T>(std::make_index_sequence<kInputs>{});
    };
    if constexpr (kIsPrimitive && !elementwise::kTakesFloats<Formula>) {
        return kernel.template operator()<int64_t>();
    } else if constexpr (!elementwise::kTakesFloats<Formula>) {
        return withWord(sizeOf(dtype), [&]<class T>() {
            return indexTypeOf(dtype).isSigned ? kernel.template operator()<std::make_signed_t<T>>()
                                               : kernel.template operator()<T>();
        });
    } else {
        if constexpr (elementwise::kTakesIntegers<Formula>) {
            if (dtype == kI64) return kernel.template operator()<int64_t>();
            if constexpr (!kIsPrimitive) {
                if (dtype == kI32) return kernel.template operator()<int32_t>();
            }
        }
        if constexpr (kIsPrimitive) {
            return dtype == kF64 ? kernel.template operator()<double>() : kernel.template operator()<float>();
        } else {
            return withFloat(dtype, kernel);
        }
    }
}

DenseKernel findDenseKernel(std::string_view formula, Dtype dtype, bool withNumbers) {
#define INFINI_OPERATOR(name, Struct, file)                                                                            \
    if (formula == #name) return kernelOf<Struct, false>(dtype, withNumbers);
#define INFINI_PRIMITIVE(name, Struct)                                                                                 \
    if (formula == #name) return kernelOf<Struct, true>(dtype, false);
    INFINI_FORMULAS(INFINI_OPERATOR)
    INFINI_PRIMITIVES(INFINI_PRIMITIVE)
#undef INFINI_OPERATOR
#undef INFINI_PRIMITIVE
    fail(kInternal, "the build found no ops/{}/formula.h", formula);
}

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

elementwise::DenseKernel elementwise::findKernel(cpu::Isa isa, std::string_view formula, Dtype dtype,
                                                 bool withNumbers) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, findDenseKernel)(formula, dtype, withNumbers);
}

} // namespace infini
#endif
