#include "infiniop/elementwise/catalogue.h"

#include <algorithm>

namespace infini::elementwise {
namespace {

// What each device says about its value type. Here formulas are only parsed.
template <class V> [[maybe_unused]] constexpr int kResultBits = 0;
template <class V> [[maybe_unused]] constexpr int kLaneBits = 0;
template <class V> [[maybe_unused]] constexpr bool kHasIntegerLanes = false;
template <class V> bool anyLane(bool condition);
template <class V> V largestFinite();

#include "infiniop/elementwise/formulas.inc"
#include "infiniop/elementwise/primitives.h"

#define INFINI_DESCRIBE(name, Struct, file)                                                                            \
    {#name,                                                                                                            \
     #Struct,                                                                                                          \
     file,                                                                                                             \
     kInputsOf<Struct>,                                                                                                \
     kTakesIntegers<Struct>,                                                                                           \
     kTakesFloats<Struct>,                                                                                             \
     kIsCostly<Struct>,                                                                                                \
     !std::is_empty_v<Struct>},
#define INFINI_OPERATOR(folder, Struct) INFINI_DESCRIBE(folder, Struct, "infiniop/ops/" #folder "/formula.h")
#define INFINI_PRIMITIVE(name, Struct) INFINI_DESCRIBE(name, Struct, "infiniop/elementwise/primitives.h")

constexpr FormulaInfo kFormulas[] = {INFINI_FORMULAS(INFINI_OPERATOR) INFINI_PRIMITIVES(INFINI_PRIMITIVE)};

} // namespace

const FormulaInfo *findFormula(std::string_view name) {
    const FormulaInfo *found = std::ranges::find(kFormulas, name, &FormulaInfo::name);
    return found != std::end(kFormulas) ? found : nullptr;
}

} // namespace infini::elementwise
