#include "infiniop/elementwise/formulas/catalogue.h"

#include <algorithm>

namespace infini::elementwise {
namespace {

// What each device says about its value type. Here formulas are only parsed.
template <class V> [[maybe_unused]] constexpr int kResultBits = 0;
template <class V> [[maybe_unused]] constexpr int kLaneBits = 0;
template <class V> [[maybe_unused]] constexpr bool kHasIntegerLanes = false;
template <class V> bool anyLane(bool condition);
template <class V> V largestFinite();

#include "infiniop/elementwise/formulas/all.inc"
#include "infiniop/elementwise/formulas/basic-device.h"

template <class Formula> constexpr int kParametersOf = static_cast<int>(sizeof(Formula)) / 8; // 0 if it is empty.

#define INFINI_DESCRIBE(name, Struct, file)                                                                            \
    {#name,                                                                                                            \
     #Struct,                                                                                                          \
     file,                                                                                                             \
     kInputsOf<Struct>,                                                                                                \
     kTakesIntegers<Struct>,                                                                                           \
     kTakesFloats<Struct>,                                                                                             \
     kIsCostly<Struct>,                                                                                                \
     kParametersOf<Struct>},
#define INFINI_PRIMITIVE(name, Struct) INFINI_DESCRIBE(name, Struct, "infiniop/elementwise/formulas/basic-device.h")

constexpr FormulaInfo kFormulas[] = {INFINI_FORMULAS(INFINI_DESCRIBE) INFINI_PRIMITIVES(INFINI_PRIMITIVE)};

} // namespace

const FormulaInfo *findFormula(std::string_view name) {
    const FormulaInfo *found = std::ranges::find(kFormulas, name, &FormulaInfo::name);
    return found != std::end(kFormulas) ? found : nullptr;
}

} // namespace infini::elementwise
