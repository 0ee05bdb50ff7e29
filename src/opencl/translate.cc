#include "translate.h"

#include <algorithm>
#include <bit>

namespace infini::opencl {
namespace {

constexpr infiniDtype_t kF32 = INFINI_DTYPE_F32, kF64 = INFINI_DTYPE_F64, kI64 = INFINI_DTYPE_I64,
                        kBool = INFINI_DTYPE_BOOL;

// From INFINIOP_OP_COPYSIGN on.
constexpr const char *kFunctions[] = {"copysign",
                                      "JOIN(remainders_, {type})",
                                      "JOIN(powers_, {type})",
                                      "hypot",
                                      "sqrt",
                                      "floor",
                                      "ceil",
                                      "trunc",
                                      "rint",
                                      "exp",
                                      "exp2",
                                      "expm1",
                                      "log",
                                      "log10",
                                      "log1p",
                                      "JOIN(sines_, {type})",
                                      "JOIN(cosines_, {type})",
                                      "JOIN(tangents_, {type})",
                                      "asin",
                                      "acos",
                                      "sinh",
                                      "tanh",
                                      "asinh",
                                      "atanh",
                                      "erf",
                                      "erfc"};
static_assert(std::size(kFunctions) == INFINIOP_OP_ERFC - INFINIOP_OP_COPYSIGN + 1);

std::string loadOf(infiniDtype_t dtype, bool isHeld) {
    const std::string source = "{stored}, (global const {stored} *){data} + {offset} + at * {stride}, {stride}";
    if (valueTypeOf(dtype) != kI64) {
        return isHeld ? fmt::format("widenBits_{}({{held}}[turn])", formatOf(dtype))
                      : fmt::format("LOAD_REALS({}, {})", formatOf(dtype), source);
    }
    const std::string bits = isHeld ? "JOIN(unpack_, {stored})({held}[turn])" : "LOAD(" + source + ")";
    if (dtype == kBool) return "CONVERT(long, min(" + bits + ", (uchar)1))";
    const bool isSigned = dtype >= INFINI_DTYPE_I8 && dtype <= kI64;
    return fmt::format("CONVERT(long, AS({}, {}))", storedTypeOf(dtype).substr(isSigned ? 1 : 0), bits);
}

std::string storeOf(infiniDtype_t dtype) {
    const std::string target = "{stored}, (global {stored} *){data} + {offset} + at * {stride}, {stride}";
    if (valueTypeOf(dtype) == kI64) return "STORE(" + target + ", CONVERT({stored}, {a}));";
    return fmt::format("STORE_REALS({}, {}, {{a}});", formatOf(dtype), target);
}

std::string finishOf(const std::string &fold, const std::string &combine, const char *lanes) {
    return "{{ {type} whole; " + fold + "({type}, " + combine + ", whole, " + lanes + ") SHARE({type}, " + combine +
           ", whole, scratch, team) {result} = (V({type}))(whole); }}";
}

std::string reductionOf(const Operation &operation) {
    const bool isInteger = operation.type == kI64;
    std::string combine = "SUM", identity = "0";
    if (operation.opcode == INFINIOP_OP_ROW_MAX) {
        combine = operation.type == kF32 ? "maxOfFloats" : "MAX";
        identity = isInteger ? "LONG_MIN" : "-INFINITY";
    }
    const bool isCompensated = operation.opcode == INFINIOP_OP_ROW_SUM && !isInteger;
    switch (operation.stage) {
    case Stage::kBegin: return "{result} = {error} = (V({type}))(({type})" + identity + ");";
    case Stage::kAccumulate:
        return isCompensated ? "ACCUMULATE_EXACTLY({type}, {result}, {error}, {a})"
                             : "ACCUMULATE({type}, " + combine + ", {result}, {a}, " + identity + ")";
    default:
        return finishOf("FOLD_RUNNING", combine, isCompensated ? "CORRECTED_IF_LONG({result}, {error})" : "{result}");
    }
}

std::string conversionOf(infiniDtype_t type, infiniDtype_t source) {
    if (type != kI64 || source == kI64) return "CONVERT({type}, {a})";
    return "CONVERT(long, {a} >= 0x1p63f) != 0L ? (V(long))(LONG_MAX) : "
           "CONVERT(long, {a} == {a} && {a} < 0x1p63f ? MAX({a}, -0x1p63f) : 0.0f)";
}

std::string valueOf(const Operation &operation, bool isHeld) {
    const infiniDtype_t type = operation.type;
    // Signed integers must not overflow in C.
    const auto wrapping = [&](const char *sign) {
        return fmt::format(
            fmt::runtime(type == kI64 ? "AS(long, AS(ulong, {{a}}) {} AS(ulong, {{b}}))" : "{{a}} {} {{b}}"), sign);
    };
    switch (operation.opcode) {
    case INFINIOP_OP_CONSTANT:
    case INFINIOP_OP_SCALAR:
        return type == kF32 || type == kBool ? "(V({type}))(as_{type}((int){word}))"
                                             : "(V({type}))(JOIN(as_, {type})({word}))";
    case INFINIOP_OP_LOAD: return loadOf(operation.source, isHeld);
    case INFINIOP_OP_POSITION: return "{offset} + (at + min(LANES(long), (long)count - 1)) * {stride}";
    case INFINIOP_OP_CONVERT: return conversionOf(type, operation.source);
    case INFINIOP_OP_ROUND_TO_F16: return "widen_f16(narrow_f16({a}))";
    case INFINIOP_OP_ROUND_TO_BF16: return "widen_bf16(narrow_bf16({a}))";
    case INFINIOP_OP_LESS: return "CONVERT(int, MASK({a} < {b}))";
    case INFINIOP_OP_EQUAL: return "CONVERT(int, MASK({a} == {b}))";
    case INFINIOP_OP_SELECT: return type == kF64 || type == kI64 ? "CONVERT(long, {a}) ? {b} : {c}" : "{a} ? {b} : {c}";
    case INFINIOP_OP_ADD: return wrapping("+");
    case INFINIOP_OP_SUBTRACT: return wrapping("-");
    case INFINIOP_OP_MULTIPLY: return wrapping("*");
    case INFINIOP_OP_DIVIDE: return operation.isQuick ? "quickQuotients_float({a}, {b})" : "{a} / {b}";
    case INFINIOP_OP_EXP: return operation.isQuick ? "quickExps_float({a}, {a})" : "exp({a})";
    case INFINIOP_OP_NEGATE: return type == kI64 ? "AS(long, -AS(ulong, {a}))" : "-{a}";
    case INFINIOP_OP_ABS: return type == kI64 ? "{a} < 0L ? AS(long, -AS(ulong, {a})) : {a}" : "fabs({a})";
    case INFINIOP_OP_AND: return "{a} & {b}";
    case INFINIOP_OP_OR: return "{a} | {b}";
    case INFINIOP_OP_XOR: return "{a} ^ {b}";
    case INFINIOP_OP_SHIFT_LEFT: return wrapping("<<");
    case INFINIOP_OP_SHIFT_RIGHT: return "{a} >> {b}";
    case INFINIOP_OP_FMA: return "fma({a}, {b}, {c})";
    case INFINIOP_OP_POWER_OF_TWO: // The addition leaves the biased exponent in the low bits.
        return type == kF32 ? "AS(float, AS(uint, {a} + (0x1p23f + 127)) << 23)"
                            : "AS(double, AS(ulong, {a} + (0x1p52 + 1023)) << 52)";
    case INFINIOP_OP_ERF: // A driver's may reach 1 several ulps early.
        return "(fabs({a}) > 1 ? copysign(1 - erfc(fabs({a})), {a}) : erf({a}))";
    case INFINIOP_OP_LOG1P: return operation.isQuick ? "log1p({a})" : "PRECISE_LOG1P({type}, {a})";
    case INFINIOP_OP_SIN:
    case INFINIOP_OP_COS:
    case INFINIOP_OP_TAN: return kFunctions[operation.opcode - INFINIOP_OP_COPYSIGN] + std::string("({a}, {a})");
    default:
        return kFunctions[operation.opcode - INFINIOP_OP_COPYSIGN] +
               std::string(operation.opcode <= INFINIOP_OP_HYPOT ? "({a}, {b})" : "({a})");
    }
}

bool needsF64Arithmetic(const Operation &operation) {
    const infiniopOpcode_t opcode = operation.opcode;
    return (operation.type == kF64 || operation.source == kF64) && opcode > INFINIOP_OP_STORE &&
           opcode != INFINIOP_OP_SELECT;
}

// The call in kernels/soft_f64.cl, or NULL.
const char *softCallOf(const Operation &operation) {
    switch (operation.opcode) {
    case INFINIOP_OP_CONVERT:
        if (operation.source == kF64)
            return operation.type == kF64 ? "a" : (operation.type == kF32 ? "toF32(a)" : "toI64(a)");
        return operation.source == kF32 ? "fromF32(a)" : "fromI64(a)";
    case INFINIOP_OP_LESS: return "less64(a, b)";
    case INFINIOP_OP_EQUAL: return "equal64(a, b)";
    case INFINIOP_OP_ROW_SUM:
    case INFINIOP_OP_ADD: return "add64(a, b)";
    case INFINIOP_OP_SUBTRACT: return "subtract64(a, b)";
    case INFINIOP_OP_MULTIPLY: return "multiply64(a, b)";
    case INFINIOP_OP_DIVIDE: return "divide64(a, b)";
    case INFINIOP_OP_NEGATE: return "negate64(a)";
    case INFINIOP_OP_ABS: return "abs64(a)";
    case INFINIOP_OP_COPYSIGN: return "copysign64(a, b)";
    case INFINIOP_OP_SQRT: return "sqrt64(a)";
    case INFINIOP_OP_FMA: return "fma64(a, b, c)";
    case INFINIOP_OP_HYPOT: return "hypot64(a, b)";
    case INFINIOP_OP_EXPM1: return "expm164(a)";
    case INFINIOP_OP_LOG1P: return "log1p64(a)";
    case INFINIOP_OP_FLOOR: return "floor64(a)";
    case INFINIOP_OP_CEIL: return "ceil64(a)";
    case INFINIOP_OP_TRUNC: return "trunc64(a)";
    case INFINIOP_OP_RINT: return "rint64(a)";
    case INFINIOP_OP_EXP: return "exp64(a)";
    case INFINIOP_OP_LOG: return "log64(a)";
    case INFINIOP_OP_SIN: return "sin64(a)";
    case INFINIOP_OP_COS: return "cos64(a)";
    case INFINIOP_OP_TAN: return "tan64(a)";
    case INFINIOP_OP_ROW_MAX: return "max64(a, b)";
    default: return nullptr;
    }
}

std::string softStatementOf(const Operation &operation) {
    const std::string call = softCallOf(operation);
    const bool isSum = operation.opcode == INFINIOP_OP_ROW_SUM;
    const std::string identity = isSum ? "(V(long))(0L)" : "(V(long))(negate64(INF))";
    switch (operation.stage) {
    case Stage::kBegin: return "{result} = " + identity + ";";
    case Stage::kAccumulate:
        return "SOFTLY(long, {result}, long, {result}, LANES(long) < (long)count ? {a} : " + identity + ", {a}, " +
               call + ")";
    case Stage::kFinish: return finishOf("FOLD", isSum ? "add64" : "max64", "{result}");
    default:
        return fmt::format("SOFTLY({{type}}, {{result}}, {}, {{a}}, {}, {}, {})", laneTypeOf(operation.source),
                           call.find(", b") != std::string::npos ? "{b}" : "{a}",
                           call.ends_with(", c)") ? "{c}" : "{a}", call);
    }
}

bool appliesTo(infiniopOpcode_t opcode, infiniDtype_t type) {
    if (opcode == INFINIOP_OP_ROUND_TO_F16 || opcode == INFINIOP_OP_ROUND_TO_BF16) return type == kF32;
    if (opcode == INFINIOP_OP_POSITION) return type == kI64;
    if (opcode >= INFINIOP_OP_AND && opcode <= INFINIOP_OP_XOR) return type == kI64 || type == kBool;
    if (opcode == INFINIOP_OP_SHIFT_LEFT || opcode == INFINIOP_OP_SHIFT_RIGHT) return type == kI64;
    if (opcode >= INFINIOP_OP_FMA && !isReduction(opcode)) return type == kF32 || type == kF64;
    return type != kBool || opcode == INFINIOP_OP_CONSTANT || opcode == INFINIOP_OP_SELECT;
}

} // namespace

std::string storedTypeOf(infiniDtype_t dtype) {
    if (dtype == kF32 || dtype == kF64) return laneTypeOf(dtype);
    constexpr const char *kUnsigned[] = {"uchar", "ushort", "uint", "ulong"};
    return kUnsigned[std::countr_zero(static_cast<unsigned>(sizeOf(dtype)))];
}

Operation Operation::of(const Expression &expression, Statement statement) {
    const infiniopInstruction_t &instruction = expression.instructions[statement.instruction];
    const infiniopOpcode_t opcode = instruction.opcode;
    if (opcode == INFINIOP_OP_LOAD || opcode == INFINIOP_OP_STORE) {
        const infiniDtype_t dtype = expression.dtypes[instruction.index];
        return {opcode, valueTypeOf(dtype), dtype};
    }
    const bool changesType = opcode == INFINIOP_OP_CONVERT || opcode == INFINIOP_OP_LESS || opcode == INFINIOP_OP_EQUAL;
    const bool takesHint = instruction.type == kF32 && (opcode == INFINIOP_OP_DIVIDE || opcode == INFINIOP_OP_EXP);
    return {opcode, instruction.type, changesType ? expression.instructions[instruction.a].type : instruction.type,
            statement.stage, takesHint && instruction.index == INFINIOP_HINT_QUICK};
}

std::vector<Operation> Operation::all(bool hasF64) {
    std::vector<Operation> all;
    for (const infiniDtype_t dtype :
         {kBool, INFINI_DTYPE_I8, INFINI_DTYPE_I16, INFINI_DTYPE_I32, kI64, INFINI_DTYPE_U8, INFINI_DTYPE_U16,
          INFINI_DTYPE_U32, INFINI_DTYPE_U64, INFINI_DTYPE_F16, INFINI_DTYPE_BF16, kF32, kF64}) {
        for (const auto opcode : {INFINIOP_OP_LOAD, INFINIOP_OP_STORE})
            all.push_back({opcode, valueTypeOf(dtype), dtype});
    }
    for (int number = 0; number <= INFINIOP_OP_ROW_MAX; ++number) {
        const auto opcode = static_cast<infiniopOpcode_t>(number);
        for (const infiniDtype_t type : {kF32, kF64, kI64, kBool}) {
            if (opcode == INFINIOP_OP_LOAD || opcode == INFINIOP_OP_STORE || !appliesTo(opcode, type)) continue;
            if (opcode == INFINIOP_OP_CONVERT) {
                for (const infiniDtype_t target : {kF32, kF64, kI64}) all.push_back({opcode, target, type});
            } else if (isReduction(opcode)) {
                for (const Stage stage : {Stage::kBegin, Stage::kAccumulate, Stage::kFinish})
                    all.push_back({opcode, type, type, stage});
            } else {
                all.push_back({opcode, opcode == INFINIOP_OP_LESS || opcode == INFINIOP_OP_EQUAL ? kBool : type, type});
            }
        }
    }
    std::erase_if(all, [&](const Operation &one) { return !hasF64 && !one.runsWithoutF64(); });
    std::ranges::sort(all);
    return all;
}

bool Operation::runsWithoutF64() const { return !needsF64Arithmetic(*this) || softCallOf(*this) != nullptr; }

const char *laneTypeOf(infiniDtype_t type) {
    if (type == kF32 || type == kF64) return type == kF32 ? "float" : "F64";
    return type == kBool ? "int" : "long";
}

infiniDtype_t valueTypeOf(infiniDtype_t dtype) {
    if (dtype == INFINI_DTYPE_F16 || dtype == INFINI_DTYPE_BF16) return kF32;
    return dtype == kF32 || dtype == kF64 ? dtype : kI64;
}

int64_t wordOf(infiniDtype_t type, infiniopValue_t value) {
    if (type == kF32) return std::bit_cast<int32_t>(static_cast<float>(value.real));
    if (type == kBool) return value.real != 0 ? -1 : 0;
    return type == kF64 ? std::bit_cast<int64_t>(value.real) : value.integer;
}

std::string translate(const Operation &operation, const Names &names, bool hasF64) {
    std::string pattern;
    if (!hasF64 && needsF64Arithmetic(operation)) {
        pattern = softStatementOf(operation);
    } else if (isReduction(operation.opcode)) {
        pattern = reductionOf(operation);
    } else {
        pattern = operation.opcode == INFINIOP_OP_STORE ? storeOf(operation.source)
                                                        : "{result} = " + valueOf(operation, !names.held.empty()) + ";";
    }
    using fmt::arg;
    return fmt::format(fmt::runtime(pattern), arg("result", names.result), arg("a", names.a), arg("b", names.b),
                       arg("c", names.c), arg("error", names.error), arg("word", names.word), arg("data", names.data),
                       arg("offset", names.offset), arg("stride", names.stride), arg("held", names.held),
                       arg("type", laneTypeOf(operation.type)), arg("stored", storedTypeOf(operation.source)));
}

} // namespace infini::opencl
