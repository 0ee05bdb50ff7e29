// Compiles every formula for every dtype and SIMD target.
#include "infiniop/elementwise/cpu/kernels.h"

#include "infiniop/elementwise/catalogue.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/elementwise/cpu/kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/devices/cpu/math-inl.h"
#include "infiniop/devices/cpu/span-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using elementwise::DenseKernel;

#include "infiniop/elementwise/formulas.inc"
#include "infiniop/elementwise/primitives.h"

template <class Formula, class T, size_t... kInput>
HWY_FLATTEN void evaluate(const elementwise::Map::Args &operands, int64_t count,
                          const elementwise::Parameters &parameters, bool stream) {
    Formula formula;
    std::memcpy(&formula, parameters.bytes.data(), sizeof(Formula));
    T *const output = static_cast<T *>(operands.output);
    const std::array inputs{static_cast<const T *>(operands.inputs[kInput])...};
    forEachOutputBlock<VecFor<T>>(output, count, stream, [&](const auto &position, bool streaming) HWY_ATTR {
        position.store(map(formula, position.load(inputs[kInput])...), output, streaming);
    });
}

template <class Formula, class T, size_t... kInput> DenseKernel kernelWith(std::index_sequence<kInput...> /*inputs*/) {
    return &evaluate<Formula, T, kInput...>;
}

// A primitive is only ever given the types that arithmetic is done in.
template <class Formula, bool kIsPrimitive> DenseKernel kernelOf(Dtype dtype) {
    const auto kernel = []<class T>() {
        return kernelWith<Formula, T>(std::make_index_sequence<elementwise::kInputsOf<Formula>>{});
    };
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

DenseKernel findDenseKernel(std::string_view formula, Dtype dtype) {
#define INFINI_OPERATOR(name, Struct)                                                                                  \
    if (formula == #name) return kernelOf<Struct, false>(dtype);
#define INFINI_PRIMITIVE(name, Struct)                                                                                 \
    if (formula == #name) return kernelOf<Struct, true>(dtype);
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

elementwise::DenseKernel elementwise::findKernel(cpu::Isa isa, std::string_view formula, Dtype dtype) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, findDenseKernel)(formula, dtype);
}

} // namespace infini
#endif
