// The engine for operators whose every output element is a formula of the input elements at the same index.
//
// A formula is the struct in ops/<name>/formula.h, which the build finds and compiles for every device. Its members are
// its parameters; without any it is also a function of fused expressions. Its operator() is a template on the value
// type V: a SIMD vector on the CPU, a scalar on the GPU. So it uses select() for if, and writes constants as V(0.5).
// It may set
//   kTakesIntegers       if it serves I32 and I64 beside the floats;
//   kTakesOnlyIntegers   if it serves every integer dtype, and no float;
//   kIsCostly            if it takes as long as an exponential;
//   kNumbers             to how many of its last operands its operator may give as numbers instead of tensors.
//
// Here all tensors have one dtype. Operators that mix dtypes apply their formula through elementwise/expr/expr.h.
#pragma once

#include "common/formula_support.h"
#include "infiniop/core/loop.h"
#include "infiniop/core/operator.h"

#include <cstring>

namespace infini::elementwise {

inline constexpr int kMaxInputs = 4;

// The parameters of a formula that sets kNumbers: the operands that follow its tensors.
using Numbers = std::array<float, 2>;

// The bytes of a formula's struct, which has the same layout on every device, or of its Numbers.
struct Parameters {
    alignas(8) std::array<std::byte, 32> bytes{};
};

// A formula's parameters, if any, and the dtypes that its operator takes.
struct Formula {
    Formula(DtypeSet dtypes) : dtypes(dtypes) {}
    template <class Struct> Formula(const Struct &values, DtypeSet dtypes) : dtypes(dtypes) {
        static_assert(std::is_trivially_copyable_v<Struct> && sizeof(Struct) <= sizeof(Parameters));
        if constexpr (!std::is_empty_v<Struct>) std::memcpy(parameters.bytes.data(), &values, sizeof(Struct));
    }

    Parameters parameters;
    DtypeSet dtypes;
};

struct Map {
    struct Args {
        void *output;
        std::array<const void *, kMaxInputs> inputs;
    };

    std::string_view formula; // The name of its folder.
    Dtype dtype;
    Loop loop; // Over the output, then the inputs.
    Parameters parameters;
};

// `tensors` are the output and the inputs, which must have one shape and one of the formula's dtypes.
PlanFor<Map> plan(const Device &device, const Signature &signature, std::span<const Tensor *const> tensors,
                  const Formula &formula);

// For an operator that has checked its tensors itself. `name` is the formula's folder.
PlanFor<Map> planMap(const Device &device, std::string_view name, std::span<const Tensor *const> tensors,
                     const Formula &formula = kFloats);

// `name` is also the folder of the formula.
template <class... Names> constexpr Signature signature(const char *name, const char *outputName, Names... inputNames) {
    static_assert(sizeof...(inputNames) <= kMaxInputs);
    return Signature(name, output(outputName).orInPlace(), input(inputNames)...);
}

// The operator for create(), which takes a Formula after the tensors, and for execute().
template <const Signature &kOperands> struct Operator {
    static constexpr const Signature &kSignature = kOperands;
    using Args = Map::Args;

    template <class... Arguments> static Plan<Args> plan(const Device &device, const Arguments &...arguments) {
        const auto tensors = detail::leading<const Tensor *, kSignature.count>(&arguments...);
        return elementwise::plan(device, kSignature, tensors, std::get<kSignature.count>(std::tie(arguments...)));
    }
};

} // namespace infini::elementwise
