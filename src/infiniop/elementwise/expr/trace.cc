#include "infiniop/elementwise/expr/trace.h"

#include "common/formula_support.h"

#include <cstring>
#include <numbers>

namespace infini::expr {
namespace traced {
namespace {

// What the formula that this thread is in the middle of writes to.
struct Recorder {
    Trace *trace = nullptr;             // Null in a run.
    infiniopValue_t *scalars = nullptr; // Then, where the next number goes.
    bool hasParameters = false;
};
thread_local Recorder recorder;

[[gnu::noinline]] int record(infiniopOpcode_t opcode, Dtype type, int a, int b = -1, int c = -1) {
    return recorder.trace != nullptr ? recorder.trace->emit(opcode, type, a, b, c) : 0;
}

[[gnu::noinline]] int recordQuick(infiniopOpcode_t opcode, Dtype type, int a, int b = -1) {
    return recorder.trace != nullptr ? recorder.trace->emitQuick(opcode, type, a, b) : 0;
}

[[gnu::noinline]] int recordNumber(Dtype type, double number) {
    if (recorder.trace == nullptr) {
        (recorder.scalars++)->real = number;
        return 0;
    }
    if (recorder.hasParameters) return recorder.trace->emitIndexed(INFINIOP_OP_SCALAR, type, recorder.trace->scalars++);
    if (type == kI64) return recorder.trace->constant(type, {.integer = static_cast<int64_t>(number)});
    return recorder.trace->constant(type, {.real = type == kF32 ? static_cast<float>(number) : number});
}

struct Truth {
    int id;
};

template <Dtype kType> struct Value {
    static constexpr Dtype kDtype = kType;

    explicit Value(double number) : id(recordNumber(kType, number)) {}
    Value(std::in_place_t /*tag*/, int id) : id(id) {}
    static Value of(infiniopOpcode_t opcode, int a, int b = -1, int c = -1) {
        return {std::in_place, record(opcode, kType, a, b, c)};
    }

#define INFINI_OF_ONE(name, OPCODE)                                                                                    \
    friend Value name(Value x) { return of(INFINIOP_OP_##OPCODE, x.id); }
#define INFINI_OF_TWO(name, OPCODE)                                                                                    \
    friend Value name(Value a, Value b) { return of(INFINIOP_OP_##OPCODE, a.id, b.id); }
    INFINI_OF_TWO(operator+, ADD)
    INFINI_OF_TWO(operator-, SUBTRACT)
    INFINI_OF_TWO(operator*, MULTIPLY)
    INFINI_OF_TWO(operator/, DIVIDE)
    INFINI_OF_TWO(operator&, AND)
    INFINI_OF_TWO(operator|, OR)
    INFINI_OF_TWO(operator^, XOR)
    INFINI_OF_TWO(operator<<, SHIFT_LEFT)
    INFINI_OF_TWO(operator>>, SHIFT_RIGHT)
    INFINI_OF_TWO(quickDivide, DIVIDE)
    INFINI_OF_TWO(copysign, COPYSIGN)
    INFINI_OF_TWO(fmod, FMOD)
    INFINI_OF_TWO(pow, POW)
    INFINI_OF_TWO(hypot, HYPOT)
    INFINI_OF_ONE(operator-, NEGATE)
    INFINI_OF_ONE(abs, ABS)
    INFINI_OF_ONE(sqrt, SQRT)
    INFINI_OF_ONE(floor, FLOOR)
    INFINI_OF_ONE(ceil, CEIL)
    INFINI_OF_ONE(trunc, TRUNC)
    INFINI_OF_ONE(rint, RINT)
    INFINI_OF_ONE(exp, EXP)
    INFINI_OF_ONE(exp2, EXP2)
    INFINI_OF_ONE(expm1, EXPM1)
    INFINI_OF_ONE(log, LOG)
    INFINI_OF_ONE(quickLog, LOG)
    INFINI_OF_ONE(log10, LOG10)
    INFINI_OF_ONE(log1p, LOG1P)
    INFINI_OF_ONE(sin, SIN)
    INFINI_OF_ONE(cos, COS)
    INFINI_OF_ONE(tan, TAN)
    INFINI_OF_ONE(asin, ASIN)
    INFINI_OF_ONE(acos, ACOS)
    INFINI_OF_ONE(sinh, SINH)
    INFINI_OF_ONE(tanh, TANH)
    INFINI_OF_ONE(asinh, ASINH)
    INFINI_OF_ONE(atanh, ATANH)
    INFINI_OF_ONE(erf, ERF)
    INFINI_OF_ONE(erfc, ERFC)
    INFINI_OF_ONE(powerOfTwo, POWER_OF_TWO)
#undef INFINI_OF_ONE
#undef INFINI_OF_TWO

    friend Value quotient(Value a, Value b) {
        return {std::in_place, recordQuick(INFINIOP_OP_DIVIDE, kType, a.id, b.id)};
    }
    friend Value quickQuotient(Value a, Value b) { return quotient(a, b); }
    friend Value expNonPositive(Value x) { return {std::in_place, recordQuick(INFINIOP_OP_EXP, kType, x.id)}; }
    friend Value fma(Value a, Value b, Value c) { return of(INFINIOP_OP_FMA, a.id, b.id, c.id); }
    friend Value select(Truth holds, Value yes, Value no) { return of(INFINIOP_OP_SELECT, holds.id, yes.id, no.id); }
    friend Truth operator<(Value a, Value b) { return {record(INFINIOP_OP_LESS, INFINI_DTYPE_BOOL, a.id, b.id)}; }
    friend Truth operator>(Value a, Value b) { return b < a; }
    friend Truth operator==(Value a, Value b) { return {record(INFINIOP_OP_EQUAL, INFINI_DTYPE_BOOL, a.id, b.id)}; }
    friend Value quickMax(Value a, Value b) { return select(a > b, a, b); }
    friend Value quickMin(Value a, Value b) { return select(a < b, a, b); }

    int id;
};

template <class V> constexpr int kLaneBits = V::kDtype == kF32 ? 32 : 64;
template <class V> constexpr int kResultBits = V::kDtype == kF32 ? 24 : 53;
template <class V> constexpr bool kHasIntegerLanes = V::kDtype == kI64;
// There are no branches, so the general case is always taken.
template <class V> bool anyLane(Truth /*condition*/) { return true; }

// For x from 0 to 1. The subtractions are exact near the zeros.
template <class V> V sinpi(V x) { return sin(V(std::numbers::pi) * quickMin(x, V(1) - x)); }
template <class V> V cospi(V x) { return sin(V(std::numbers::pi) * (V(0.5) - x)); }

// Halley's iteration from Winitzki's estimate, whose 9 bits it triples each time. Near 1, erfc keeps the residual's
// digits.
template <class V> V erfinv(V x) {
    constexpr double kShape = 0.147;
    const V a = abs(x);
    const V gap = log1p(-a) + log1p(a);
    const V middle = V(2 / (std::numbers::pi * kShape)) + V(0.5) * gap;
    const V halfRootOfPi(0.5 / std::numbers::inv_sqrtpi);
    V y = select(a < V(0.125), a * halfRootOfPi, sqrt(sqrt(middle * middle - gap / V(kShape)) - middle));
    for (int step = 0; step < (kResultBits < V >> 24 ? 4 : 3); ++step) {
        const V excess = select(a < V(0.5), erf(y) - a, (V(1) - a) - erfc(y)) * halfRootOfPi * exp(y * y);
        y = y - excess / fma(y, excess, V(1));
    }
    return copysign(select(a == V(1), V(std::numeric_limits<double>::infinity()), y), x);
}

#include "infiniop/devices/polynomial-device.h"

#include "infiniop/devices/math-device.h"

#include "infiniop/elementwise/formulas/all.inc"
#include "infiniop/elementwise/formulas/basic-device.h"

template <class Formula, Dtype kType> int callAs(const int *inputs, const double *parameters) {
    Formula formula{};
    if constexpr (!std::is_empty_v<Formula>) std::memcpy(&formula, parameters, sizeof(formula));
    return [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
        return formula(Value<kType>(std::in_place, inputs[kIndex])...).id;
    }
    (std::make_index_sequence<elementwise::kInputsOf<Formula>>{});
}

template <class Formula> int call(Dtype type, const int *inputs, const double *parameters) {
    if constexpr (elementwise::kTakesFloats<Formula>) {
        if (type == kF32) return callAs<Formula, kF32>(inputs, parameters);
        if (type == kF64) return callAs<Formula, kF64>(inputs, parameters);
    }
    if constexpr (elementwise::kTakesIntegers<Formula>) return callAs<Formula, kI64>(inputs, parameters);
    fail(kInternal, "a formula does not take {}", type);
}

int call(std::string_view formula, Dtype type, const int *inputs, const double *parameters) {
#define INFINI_TRACED(name, Struct, ...) {#name, &call<Struct>},
    static constexpr std::pair<std::string_view, int (*)(Dtype, const int *, const double *)> kCalls[] = {
        INFINI_FORMULAS(INFINI_TRACED) INFINI_PRIMITIVES(INFINI_TRACED)};
#undef INFINI_TRACED
    const auto *found = std::ranges::find_if(kCalls, [&](const auto &entry) { return entry.first == formula; });
    return found->second(type, inputs, parameters);
}

} // namespace
} // namespace traced

int Trace::add(const infiniopInstruction_t &in) {
    const std::array<int64_t, 7> key{in.opcode, in.type, in.a, in.b, in.c, in.index, in.constant.integer};
    const auto [entry, isNew] = known_.emplace(key, instructions_.size());
    if (isNew) instructions_.push_back(in);
    return entry->second;
}

int Trace::emit(infiniopOpcode_t opcode, Dtype type, int a, int b, int c) { return add({opcode, type, a, b, c}); }
int Trace::emitQuick(infiniopOpcode_t opcode, Dtype type, int a, int b) {
    return add({opcode, type, a, b, -1, hasHalfResults && type == kF32 ? INFINIOP_HINT_QUICK : 0});
}
int Trace::emitIndexed(infiniopOpcode_t opcode, Dtype type, int index, int a) {
    return add({opcode, type, a, -1, -1, index});
}
int Trace::constant(Dtype type, infiniopValue_t value) {
    return add({INFINIOP_OP_CONSTANT, type, -1, -1, -1, 0, value});
}

int Trace::apply(const elementwise::FormulaInfo &formula, Dtype type, std::span<const int> inputs) {
    constexpr std::array<double, kMaxScalars> kUnknown{};
    traced::recorder = {.trace = this, .hasParameters = formula.parameters > 0};
    return traced::call(formula.name, type, inputs.data(), kUnknown.data());
}

infiniopValue_t *Trace::scalarsOf(const elementwise::FormulaInfo &formula, Dtype type, const double *parameters,
                                  infiniopValue_t *scalars) {
    constexpr std::array<int, kMaxTensors> kUnused{};
    traced::recorder = {.scalars = scalars};
    traced::call(formula.name, type, kUnused.data(), parameters);
    return traced::recorder.scalars;
}

std::vector<infiniopInstruction_t> Trace::finish() const {
    std::vector<bool> isNeeded(instructions_.size());
    for (size_t i = instructions_.size(); i-- > 0;) {
        const infiniopInstruction_t &in = instructions_[i];
        isNeeded[i] = isNeeded[i] || in.opcode == INFINIOP_OP_STORE;
        for (const int operand : {in.a, in.b, in.c}) {
            if (isNeeded[i] && operand >= 0) isNeeded[operand] = true;
        }
    }
    std::vector<infiniopInstruction_t> kept;
    std::vector<int> numbers(instructions_.size());
    for (size_t i = 0; i < instructions_.size(); ++i) {
        if (!isNeeded[i]) continue;
        numbers[i] = static_cast<int>(kept.size());
        infiniopInstruction_t &in = kept.emplace_back(instructions_[i]);
        for (int32_t *operand : {&in.a, &in.b, &in.c}) *operand = *operand >= 0 ? numbers[*operand] : -1;
    }
    return kept;
}

} // namespace infini::expr
