// The engine for operators whose every output element is a formula of the input elements at the same index.
//
// A formula is the struct in ops/<name>/formula.h, which the build finds and compiles for every device. Its members are
// its parameters, and its operator() is a template on the value type V: a SIMD vector on the CPU, a scalar on the GPU.
// So it uses select() for if, and writes constants as V(0.5). It sets kTakesIntegers if it also serves I32 and I64,
// and kIsCostly if it takes as long as an exponential.
#pragma once

#include "infiniop/core/loop.h"
#include "infiniop/core/operator.h"
#include "infiniop/devices/formula_support.h"

#include <cstring>

namespace infini::elementwise {

inline constexpr int kMaxInputs = 3;

// The bytes of a formula's struct, which has the same layout on every device.
struct Parameters {
    alignas(8) std::array<std::byte, 32> bytes{};
};

// A formula's parameters and the dtypes that its operator takes.
struct Formula {
    template <class Struct>
    Formula(const Struct &formula, DtypeSet dtypes) : dtypes(dtypes), costly(requires { Struct::kIsCostly; }) {
        static_assert(std::is_trivially_copyable_v<Struct> && sizeof(Struct) <= sizeof(Parameters));
        if constexpr (!std::is_empty_v<Struct>) std::memcpy(parameters.bytes.data(), &formula, sizeof(Struct));
    }

    Parameters parameters;
    DtypeSet dtypes;
    bool costly;
};

struct Map {
    struct Args {
        void *output;
        std::array<const void *, kMaxInputs> inputs;
    };

    std::string_view formula; // The name of its folder.
    Parameters parameters;
    bool costly;
    Dtype dtype;
    Loop loop; // Over the output, then the inputs.
};

// `tensors` are the output and the inputs, which must have one shape and one of the formula's dtypes.
PlanFor<Map> plan(const Device &device, const Signature &signature, std::span<const Tensor *const> tensors,
                  const Formula &formula);

// For an operator that applies another's formula, to tensors that it has checked. `name` is the formula's folder.
PlanFor<Map> planMap(const Device &device, std::string_view name, std::span<const Tensor *const> tensors,
                     const Formula &formula);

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
