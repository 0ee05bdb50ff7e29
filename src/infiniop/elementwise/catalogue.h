// Every formula that the build knows, by name.
#pragma once

#include "infiniop/elementwise/formula_list.h"

#include <string_view>

// X(name, struct in primitives.h)
#define INFINI_PRIMITIVES(X)                                                                                           \
    X(multiply, Multiply)                                                                                              \
    X(divide, Divide)                                                                                                  \
    X(negate, Negate)                                                                                                  \
    X(abs, Abs)                                                                                                        \
    X(sqrt, Sqrt)                                                                                                      \
    X(rsqrt, Rsqrt)                                                                                                    \
    X(exp, Exp)                                                                                                        \
    X(log, Log)                                                                                                        \
    X(sigmoid, Sigmoid)                                                                                                \
    X(minimum, Minimum)                                                                                                \
    X(maximum, Maximum)                                                                                                \
    X(less, Less)                                                                                                      \
    X(less_equal, LessEqual)                                                                                           \
    X(equal, Equal)                                                                                                    \
    X(not_equal, NotEqual)                                                                                             \
    X(where, Where)

namespace infini::elementwise {

struct FormulaInfo {
    std::string_view name;
    std::string_view type; // Its struct.
    std::string_view file;
    int inputs;
    bool takesIntegers;
    bool hasParameters;
};

// Null if there is none.
const FormulaInfo *findFormula(std::string_view name);

template <class Formula> inline constexpr bool kTakesIntegers = requires { requires Formula::kTakesIntegers; };

// A formula's operator() has a declared return type, so asking this instantiates nothing.
template <class Formula>
inline constexpr int kInputsOf = std::is_invocable_v<Formula, float>
                                     ? 1
                                     : (std::is_invocable_v<Formula, float, float> ? 2 : 3);

} // namespace infini::elementwise
