/* Interprets a MAP, one instruction at a time on a block of elements. A real device would compile it. */
#include "example.h"

#include <math.h>

enum { BLOCK = 256 };
typedef infiniopValue_t Value;

static double (*const kOfOne[])(double) = {
    [INFINIOP_OP_ABS] = fabs,  [INFINIOP_OP_SQRT] = sqrt,   [INFINIOP_OP_FLOOR] = floor,
    [INFINIOP_OP_CEIL] = ceil, [INFINIOP_OP_TRUNC] = trunc, [INFINIOP_OP_RINT] = rint,
    [INFINIOP_OP_EXP] = exp,   [INFINIOP_OP_EXP2] = exp2,   [INFINIOP_OP_EXPM1] = expm1,
    [INFINIOP_OP_LOG] = log,   [INFINIOP_OP_LOG10] = log10, [INFINIOP_OP_LOG1P] = log1p,
    [INFINIOP_OP_SIN] = sin,   [INFINIOP_OP_COS] = cos,     [INFINIOP_OP_TAN] = tan,
    [INFINIOP_OP_ASIN] = asin, [INFINIOP_OP_ACOS] = acos,   [INFINIOP_OP_SINH] = sinh,
    [INFINIOP_OP_TANH] = tanh, [INFINIOP_OP_ASINH] = asinh, [INFINIOP_OP_ATANH] = atanh,
    [INFINIOP_OP_ERF] = erf,   [INFINIOP_OP_ERFC] = erfc,   [INFINIOP_OP_POWER_OF_TWO] = exp2};

/* F32 is computed in F64 and then rounded, which gives the same for all but FMA. */
static double realOf(const infiniopInstruction_t *in, double a, double b, double c) {
    switch (in->opcode) {
    case INFINIOP_OP_ROUND_TO_F16: return roundTo(INFINI_DTYPE_F16, a);
    case INFINIOP_OP_ROUND_TO_BF16: return roundTo(INFINI_DTYPE_BF16, a);
    case INFINIOP_OP_ADD: return a + b;
    case INFINIOP_OP_SUBTRACT: return a - b;
    case INFINIOP_OP_MULTIPLY: return a * b;
    case INFINIOP_OP_DIVIDE: return a / b;
    case INFINIOP_OP_NEGATE: return -a;
    case INFINIOP_OP_FMA: return in->type == INFINI_DTYPE_F32 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
    case INFINIOP_OP_COPYSIGN: return copysign(a, b);
    case INFINIOP_OP_FMOD: return fmod(a, b);
    case INFINIOP_OP_POW: return pow(a, b);
    case INFINIOP_OP_HYPOT: return hypot(a, b);
    default: return kOfOne[in->opcode](a);
    }
}

static uint64_t integerOf(infiniopOpcode_t opcode, uint64_t a, uint64_t b) {
    switch (opcode) {
    case INFINIOP_OP_ADD: return a + b;
    case INFINIOP_OP_SUBTRACT: return a - b;
    case INFINIOP_OP_MULTIPLY: return a * b;
    case INFINIOP_OP_DIVIDE: return (uint64_t)((int64_t)a / (int64_t)b);
    case INFINIOP_OP_NEGATE: return -a;
    case INFINIOP_OP_ABS: return (int64_t)a < 0 ? -a : a;
    case INFINIOP_OP_AND: return a & b;
    case INFINIOP_OP_OR: return a | b;
    case INFINIOP_OP_XOR: return a ^ b;
    case INFINIOP_OP_SHIFT_LEFT: return a << b;
    default: return (uint64_t)((int64_t)a >> b);
    }
}

static Value converted(Value x, infiniDtype_t from, infiniDtype_t to) {
    if (from == INFINI_DTYPE_I64) return (Value){.real = to == INFINI_DTYPE_F32 ? (float)x.integer : (double)x.integer};
    if (to != INFINI_DTYPE_I64) return (Value){.real = roundTo(to, x.real)};
    if (fabs(x.real) < 0x1p63) return (Value){.integer = (int64_t)x.real};
    return (Value){.integer = isnan(x.real) ? 0 : (x.real > 0 ? INT64_MAX : INT64_MIN)};
}

/* `from` is the type of a. */
static Value evaluate(const infiniopInstruction_t *in, infiniDtype_t from, Value a, Value b, Value c) {
    const int ofIntegers = from == INFINI_DTYPE_I64;
    switch (in->opcode) {
    case INFINIOP_OP_CONVERT: return converted(a, from, in->type);
    case INFINIOP_OP_LESS: return (Value){.integer = ofIntegers ? a.integer < b.integer : a.real < b.real};
    case INFINIOP_OP_EQUAL: return (Value){.integer = ofIntegers ? a.integer == b.integer : a.real == b.real};
    case INFINIOP_OP_SELECT: return a.integer ? b : c;
    default: break;
    }
    if (ofIntegers) return (Value){.integer = (int64_t)integerOf(in->opcode, (uint64_t)a.integer, (uint64_t)b.integer)};
    const double real = realOf(in, a.real, b.real, c.real);
    return (Value){.real = in->type == INFINI_DTYPE_F32 ? (float)real : real};
}

/* A block of values for each instruction, and then a block of offsets for each tensor. */
size_t workspaceOfMap(const Kernel *kernel) {
    return (kernel->problem.num_instructions + kernel->problem.num_tensors) * BLOCK * sizeof(Value);
}

static void runBlock(const Kernel *kernel, void *const *data, const Value *scalars, Value (*values)[BLOCK], int count) {
    for (size_t n = 0; n < kernel->problem.num_instructions; ++n) {
        const infiniopInstruction_t *in = &kernel->instructions[n];
        const Value *a = values[in->a < 0 ? 0 : in->a], *b = in->b < 0 ? a : values[in->b],
                    *c = in->c < 0 ? a : values[in->c];
        const size_t offsets = kernel->problem.num_instructions + (size_t)in->index;
        for (int i = 0; i < count; ++i) {
            Value *y = &values[n][i];
            switch (in->opcode) {
            case INFINIOP_OP_CONSTANT: *y = in->constant; break;
            case INFINIOP_OP_SCALAR:
                *y =
                    in->type == INFINI_DTYPE_F32 ? (Value){.real = (float)scalars[in->index].real} : scalars[in->index];
                break;
            case INFINIOP_OP_POSITION: *y = values[offsets][i]; break;
            case INFINIOP_OP_LOAD:
                *y = load(&kernel->tensors[in->index], data[in->index], values[offsets][i].integer);
                break;
            case INFINIOP_OP_STORE:
                store(&kernel->tensors[in->index], data[in->index], values[offsets][i].integer, a[i]);
                break;
            default: *y = evaluate(in, kernel->instructions[in->a].type, a[i], b[i], c[i]);
            }
        }
    }
}

void runMap(const Kernel *kernel, void *const *data, const Value *scalars, void *workspace) {
    Value(*values)[BLOCK] = (Value(*)[BLOCK])hostAddressOf(workspace);
    const int rank = kernel->tensors[0].rank;
    const int64_t total = countOf(&kernel->tensors[0], 0, rank);
    for (int64_t first = 0; first < total; first += BLOCK) {
        const int count = total - first < BLOCK ? (int)(total - first) : BLOCK;
        for (size_t t = 0; t < kernel->problem.num_tensors; ++t) {
            Value *offsets = values[kernel->problem.num_instructions + t];
            for (int i = 0; i < count; ++i) offsets[i].integer = offsetOf(&kernel->tensors[t], 0, rank, first + i);
        }
        runBlock(kernel, data, scalars, values, count);
    }
}
