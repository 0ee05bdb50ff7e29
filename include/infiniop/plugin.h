#ifndef INFINIOP_PLUGIN_H
#define INFINIOP_PLUGIN_H

#include "../infinirt.h"
#include "introspection.h"

#include <stdint.h>

/**
 * A kind of device from outside the library. A plug-in is a shared library, libinfiniop-NAME.so, that exports
 * infiniopPluginInit and need link with nothing of ours. It brings a runtime and the primitives, and every operator is
 * composed of those.
 *
 * Any thread may call any function. One that fails gives the cause to set_error on the same thread, and returns a
 * status. Arguments have been checked, and no size is 0. `device` counts from 0.
 */
#define INFINIOP_PLUGIN_VERSION 1

/** Strides count elements, and may be 0 or negative. Data is aligned for its dtype alone. */
typedef struct {
    infiniDtype_t dtype; /**< INVALID for an optional tensor that is absent. */
    int32_t rank;        /**< 0 to 64 */
    const int64_t *shape, *strides;
} infiniopPluginTensor_t;

/**
 * An instruction's value is F32, F64, I64 or BOOL, and a, b and c are the values of earlier ones. Unless a comment says
 * otherwise they have its type. Floats follow IEEE 754 and C's <math.h>, with subnormals, and with no fusing but FMA.
 * Integers wrap.
 */
typedef enum {
    INFINIOP_OP_CONSTANT = 0, /**< `constant`, which the type holds exactly. */
    INFINIOP_OP_SCALAR = 1,   /**< The run's scalars[index]: its integer if I64, or else its real, rounded. */
    INFINIOP_OP_LOAD = 2, /**< Of tensors[index]. F16 and BF16 give F32; integers give I64, and BOOL 0 or 1 in it. */
    INFINIOP_OP_POSITION = 3, /**< The offset of the element of tensors[index], which has no data, as I64. */
    INFINIOP_OP_STORE = 4, /**< a, of the type that LOAD would give, to tensors[index]. It rounds to even, or wraps. */
    INFINIOP_OP_CONVERT = 5, /**< a, of another type but BOOL. To I64 it truncates and saturates, and NaN gives 0. */
    INFINIOP_OP_ROUND_TO_F16 = 6, /**< F32, to even. */
    INFINIOP_OP_ROUND_TO_BF16 = 7,
    INFINIOP_OP_LESS = 8, /**< BOOL, of two of any other type. */
    INFINIOP_OP_EQUAL = 9,
    INFINIOP_OP_SELECT = 10, /**< b if the BOOL a holds, or else c. */

    /* For floats and integers. An integer is never divided by 0 or -1, and its quotient is truncated. */
    INFINIOP_OP_ADD = 11,
    INFINIOP_OP_SUBTRACT = 12,
    INFINIOP_OP_MULTIPLY = 13,
    INFINIOP_OP_DIVIDE = 14,
    INFINIOP_OP_NEGATE = 15,
    INFINIOP_OP_ABS = 16,

    /* For integers. A shift is by 0 to 63, and one to the right keeps the sign. */
    INFINIOP_OP_AND = 17,
    INFINIOP_OP_OR = 18,
    INFINIOP_OP_XOR = 19,
    INFINIOP_OP_SHIFT_LEFT = 20,
    INFINIOP_OP_SHIFT_RIGHT = 21,

    /* For floats: <math.h>'s functions of these names, of three operands, then of two, then of one. */
    INFINIOP_OP_FMA = 22,
    INFINIOP_OP_COPYSIGN = 23,
    INFINIOP_OP_FMOD = 24,
    INFINIOP_OP_POW = 25,
    INFINIOP_OP_HYPOT = 26,
    INFINIOP_OP_SQRT = 27,
    INFINIOP_OP_FLOOR = 28,
    INFINIOP_OP_CEIL = 29,
    INFINIOP_OP_TRUNC = 30,
    INFINIOP_OP_RINT = 31,
    INFINIOP_OP_EXP = 32,
    INFINIOP_OP_EXP2 = 33,
    INFINIOP_OP_EXPM1 = 34,
    INFINIOP_OP_LOG = 35,
    INFINIOP_OP_LOG10 = 36,
    INFINIOP_OP_LOG1P = 37,
    INFINIOP_OP_SIN = 38,
    INFINIOP_OP_COS = 39,
    INFINIOP_OP_TAN = 40,
    INFINIOP_OP_ASIN = 41,
    INFINIOP_OP_ACOS = 42,
    INFINIOP_OP_SINH = 43,
    INFINIOP_OP_TANH = 44,
    INFINIOP_OP_ASINH = 45,
    INFINIOP_OP_ATANH = 46,
    INFINIOP_OP_ERF = 47,
    INFINIOP_OP_ERFC = 48,
    INFINIOP_OP_POWER_OF_TWO = 49, /**< Exactly, if a is whole and the result is normal. Otherwise anything. */

    /* Only in ROWS: of a over the last axis, as REDUCE does it. NaN is the greatest. */
    INFINIOP_OP_ROW_SUM = 50,
    INFINIOP_OP_ROW_MAX = 51,
} infiniopOpcode_t;

/**
 * The `index` of a DIVIDE or EXP in F32 whose result needs only 16 significant bits; otherwise that is 0. Its divisor
 * is normal and below 2^126, or its exponent at most 0, unless they are NaN. A plug-in may ignore it.
 */
#define INFINIOP_HINT_QUICK 1

typedef struct {
    infiniopOpcode_t opcode;
    infiniDtype_t type;
    int32_t a, b, c; /**< The numbers of instructions, or -1. */
    int32_t index;
    infiniopValue_t constant; /**< Its integer if the type is I64, or else its real. */
} infiniopInstruction_t;

/**
 * The work that a kernel is made for, with its tensors in order and the scalars of its run. No tensor of a primitive is
 * empty, and no output overlaps an input unless a comment says so. Where elements are only moved, they are U8, U16, U32
 * or U64.
 */
typedef enum {
    /** y, x: y = x, of one shape. */
    INFINIOP_PROBLEM_COPY = 0,
    /** y: every element is the low bytes of scalars[0].integer. */
    INFINIOP_PROBLEM_FILL = 1,
    /**
     * Up to 16 tensors of one shape, whose last axis is the densest: runs the instructions for each element, with up to
     * 64 scalars. All STOREs come last, and an output may be an input with its layout.
     */
    INFINIOP_PROBLEM_MAP = 2,
    /**
     * y, x of one rank, in F32, F64 or I64: SUM or MAX along the last axis, of which y has an extent of 1. NaN is the
     * greatest. A sum is the same in every run, and its error must not grow with the length as a running total's does.
     */
    INFINIOP_PROBLEM_REDUCE = 3,
    /** y, x of one shape, in F32 or F64: the inclusive running SUM, PRODUCT or LOG_SUM_EXP along the last axis. */
    INFINIOP_PROBLEM_SCAN = 4,
    /** positions, keys, both dense I64 [rows, length]: where each row's keys are, in ascending order. It is stable. */
    INFINIOP_PROBLEM_SORT = 5,
    /**
     * y [N, ...], x [V, ...], dense I64 indices [N]: y[i] = x[indices[i] - range.least]. For an index outside the
     * range, x is not read and y[i] may hold anything; unless it is padding, it is also a fault for report_fault. If V
     * is 2^57, x stands for all the device's memory, and the indices pick from any of its allocations.
     */
    INFINIOP_PROBLEM_GATHER = 6,
    /**
     * y [V, ...], updates [N, ...], dense I64 indices [N]: y[indices[i]] takes updates[i], unless the index is V. The
     * updates of one target take effect in order, but with STORE any may win. ASSIGN and STORE only move elements; SUM
     * is for F32, F64, I32 and I64, and PRODUCT for the first two.
     */
    INFINIOP_PROBLEM_SCATTER = 7,
    /**
     * c [B, M, N], a [B, M, K], b [B, K, N], all F16, BF16, F32 or F64: c = alpha * a @ b + beta * c, where the two are
     * the reals of scalars[0] and [1]. With beta = 0, c is not read. The rows of c are dense. 16-bit types are summed
     * in F32 and rounded once.
     */
    INFINIOP_PROBLEM_GEMM = 8,
    /**
     * Optional. A MAP with reductions over its last axis, which need not be the densest. Norms and softmax are made of
     * it. An output whose last stride is 0 has one value for each row, which is stored last.
     */
    INFINIOP_PROBLEM_ROWS = 9,
    /**
     * Optional. The operator `name`, with the arguments of its C functions: `tensors` and `settings` are those of
     * create, and `data` and `scalars` those of the run. Its output is not empty. Its header is the contract.
     */
    INFINIOP_PROBLEM_OPERATOR = 10,
    /**
     * Optional. PackedLinear on 4-bit integers. y [M, N], x [M, K], codes I32 [S, K / 8, L], scales [S, G, L], factor
     * F32 [1], optional zeros U8 [S, G, L], optional bias [N], all with dense rows:
     * y = factor * x @ ((code - zero) * scale) + bias, summed in F32. Column n is [n / L, ..., n % L], and row k is in
     * group k / (K / G), of a multiple of 16. With j = k % 8, its code is the 4 bits from j % 2 * 16 + j / 2 * 4 of
     * word k / 8, XOR 8. An absent zero is 8. y, x and bias have one of F16, BF16 and F32, and scales any of these.
     */
    INFINIOP_PROBLEM_INT4_GEMM = 11,
} infiniopProblemKind_t;

typedef enum {
    INFINIOP_COMBINE_SUM = 0,
    INFINIOP_COMBINE_MAX = 1,
    INFINIOP_COMBINE_PRODUCT = 2,
    INFINIOP_COMBINE_LOG_SUM_EXP = 3,
    INFINIOP_COMBINE_ASSIGN = 4,
    INFINIOP_COMBINE_STORE = 5,
} infiniopCombine_t;

/** The bounds are inclusive. The names are for messages, and must last as long as the process. */
typedef struct {
    int64_t least, most, least_padding, most_padding;
    const char *operator_name, *tensor_name;
} infiniopIndexRange_t;

/** Compiled kernels on disk, shared between processes. A key holds all that a binary depends on, such as its source. */
typedef struct {
    /** Calls `take` if there is an entry. The bytes last only for that call. */
    void (*find)(const void *key, size_t key_size, void (*take)(void *context, const void *binary, size_t size),
                 void *context);
    void (*store)(const void *key, size_t key_size, const void *binary, size_t size);
} infiniopKernelCache_t;

/** It and all that it points to last only for the call of create_kernel, but for the cache and the range's names. */
typedef struct {
    infiniopProblemKind_t kind;
    size_t num_tensors;
    const infiniopPluginTensor_t *tensors;
    size_t num_scalars; /**< Of a run. */
    const infiniopKernelCache_t *cache;

    infiniopCombine_t combine;  /**< REDUCE, SCAN and SCATTER */
    infiniopIndexRange_t range; /**< GATHER */
    size_t num_instructions;    /**< MAP and ROWS */
    const infiniopInstruction_t *instructions;
    const char *name; /**< OPERATOR */
    size_t num_settings;
    const infiniopValue_t *settings;
} infiniopProblem_t;

/** What the library offers a plug-in. It lasts as long as the process. */
typedef struct {
    uint32_t version; /**< INFINIOP_PLUGIN_VERSION */
    /** Keeps the message for the calling thread, and returns the status. */
    infiniStatus_t (*set_error)(infiniStatus_t status, const char *message);
    /**
     * A kernel has met an index that its range refuses. Call this from any thread, at the latest before a function that
     * has waited for the kernel returns. That function itself succeeds.
     */
    void (*report_fault)(infiniDevice_t type, int device, const infiniopIndexRange_t *range, int64_t index);
} infiniopPluginHost_t;

/** Work on a stream runs in order, and may go on after its call has returned. NULL is each device's default stream. */
typedef struct {
    uint32_t version;    /**< INFINIOP_PLUGIN_VERSION */
    infiniDevice_t type; /**< One from CAMBRICON to ALI, or a new one from 64 to 127. */
    const char *name;    /**< Of a new type, in capitals. */

    int (*count_devices)(void);
    /** Precedes all other uses of a device, and may be repeated. `description` is one line, and must last. */
    infiniStatus_t (*open_device)(int device, const char **description);
    infiniStatus_t (*memory_info)(int device, size_t *free_bytes, size_t *total_bytes);
    /** Waits for all the device's streams. */
    infiniStatus_t (*synchronize)(int device);

    infiniStatus_t (*create_stream)(int device, infinirtStream_t *stream);
    /** Its work still runs. */
    infiniStatus_t (*destroy_stream)(int device, infinirtStream_t stream);
    infiniStatus_t (*synchronize_stream)(int device, infinirtStream_t stream);
    infiniStatus_t (*wait_for_event)(int device, infinirtStream_t stream, infinirtEvent_t event);

    /** An event that was never recorded is complete. */
    infiniStatus_t (*create_event)(int device, infinirtEvent_t *event);
    infiniStatus_t (*destroy_event)(infinirtEvent_t event);
    infiniStatus_t (*record_event)(infinirtEvent_t event, infinirtStream_t stream);
    infiniStatus_t (*query_event)(infinirtEvent_t event, infinirtEventStatus_t *status);
    infiniStatus_t (*synchronize_event)(infinirtEvent_t event);
    infiniStatus_t (*elapsed_time)(float *milliseconds, infinirtEvent_t start, infinirtEvent_t end);

    /** The address is a multiple of 256. The library does arithmetic on it, but never reads or writes through it. */
    infiniStatus_t (*allocate)(int device, void **memory, size_t bytes);
    /** Once the stream's earlier work is done. */
    infiniStatus_t (*release)(int device, void *memory, infinirtStream_t stream);
    /** Whether a byte is in an allocation of any of its devices. */
    int (*owns)(const void *address);
    /** Never H2H. A source in the host's memory has been read when this returns. */
    infiniStatus_t (*copy)(int device, void *dst, const void *src, size_t bytes, infinirtMemcpyKind_t kind,
                           infinirtStream_t stream);
    infiniStatus_t (*fill)(int device, void *memory, unsigned char value, size_t bytes, infinirtStream_t stream);

    /** May compile. An optional problem is declined with NOT_IMPLEMENTED, and is then composed of the primitives. */
    infiniStatus_t (*create_kernel)(int device, const infiniopProblem_t *problem, void **kernel,
                                    size_t *workspace_size);
    /**
     * `data` has the address of the first element of each tensor. The workspace is the device's, at a multiple of 256.
     * Several threads may run one kernel at once.
     */
    infiniStatus_t (*run_kernel)(void *kernel, void *const *data, const infiniopValue_t *scalars, void *workspace,
                                 infinirtStream_t stream);
    /** Its runs may still be under way. */
    void (*destroy_kernel)(void *kernel);

    /**
     * What to offer it beside the primitives: operators, by the names that <infiniop/introspection.h> lists, and "ROWS"
     * and "INT4_GEMM" for those problems; then NULL. May be NULL.
     */
    const char *const *operators;
} infiniopPlugin_t;

/** What a plug-in exports. It is called once, and must not call the library. The table must last. */
__INFINI_C __export const infiniopPlugin_t *infiniopPluginInit(const infiniopPluginHost_t *host);

#endif
