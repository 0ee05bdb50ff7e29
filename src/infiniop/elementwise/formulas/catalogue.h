// Every formula that the build knows, by name.
#pragma once

#include "infiniop/elementwise/formulas/list.h"

#include <string_view>
#include <type_traits>

// X(name, struct in basic-device.h)
#define INFINI_PRIMITIVES(X)                                                                                           \
    X(divide, Divide)                                                                                                  \
    X(negate, Negate)                                                                                                  \
    X(abs, Abs)                                                                                                        \
    X(sqrt, Sqrt)                                                                                                      \
    X(rsqrt, Rsqrt)                                                                                                    \
    X(exp, Exp)                                                                                                        \
    X(expm1, Expm1)                                                                                                    \
    X(sin, Sin)                                                                                                        \
    X(cos, Cos)                                                                                                        \
    X(sign, Sign)                                                                                                      \
    X(round, RoundToEven)                                                                                              \
    X(ceil, RoundUp)                                                                                                   \
    X(trunc, RoundTowardZero)                                                                                          \
    X(remainder, FlooredRemainder)                                                                                     \
    X(pow, Exponentiation)                                                                                             \
    X(log, Log)                                                                                                        \
    X(minimum, Minimum)                                                                                                \
    X(maximum, Maximum)                                                                                                \
    X(less, Less)                                                                                                      \
    X(less_equal, LessEqual)                                                                                           \
    X(equal, Equal)                                                                                                    \
    X(not_equal, NotEqual)                                                                                             \
    X(where, Where)                                                                                                    \
    X(fma, Fma)                                                                                                        \
    X(bitwise_not, BitwiseNot)                                                                                         \
    X(bitwise_and, BitwiseAnd)                                                                                         \
    X(bitwise_or, BitwiseOr)                                                                                           \
    X(bitwise_xor, BitwiseXor)                                                                                         \
    X(bitwise_left_shift, BitwiseLeftShift)

namespace infini::elementwise {

struct FormulaInfo {
    std::string_view name;
    std::string_view type; // Its struct.
    std::string_view file;
    int inputs;
    bool takesIntegers;
    bool takesFloats;
    bool isCostly;
    int parameters; // Its members, which are doubles.
};

// Null if there is none.
const FormulaInfo *findFormula(std::string_view name);

template <class Formula> inline constexpr bool kTakesFloats = !requires { Formula::kTakesOnlyIntegers; };
template <class Formula> inline constexpr bool kTakesIntegers = !kTakesFloats<Formula> || requires {
    requires Formula::kTakesIntegers;
};
template <class Formula> inline constexpr bool kIsCostly = requires { Formula::kIsCostly; };
template <class Formula> inline constexpr int kNumbersOf = 0;
template <class Formula>
requires(Formula::kNumbers > 0) inline constexpr int kNumbersOf<Formula> = Formula::kNumbers;

// A formula's operator() has a declared return type, so asking this instantiates nothing.
template <class Formula, class... Floats> constexpr int countInputs() {
    if constexpr (std::is_invocable_v<Formula, Floats...>) {
        return sizeof...(Floats);
    } else {
        return countInputs<Formula, Floats..., float>();
    }
}
template <class Formula> inline constexpr int kInputsOf = countInputs<Formula>();

} // namespace infini::elementwise
