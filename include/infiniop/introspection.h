#ifndef INFINIOP_INTROSPECTION_H
#define INFINIOP_INTROSPECTION_H

#include "operator_descriptor.h"

#include <stdbool.h>
#include <stdint.h>

/*
 * Lists the operators with their tensors and scalars, and calls any of them with an array of values, so that a binding
 * needs no code for each operator. All that these functions return is constant, and lasts as long as the process.
 */

typedef enum {
    INFINIOP_ACCESS_READ = 0,
    INFINIOP_ACCESS_WRITE = 1, /**< It may be read too. */
    INFINIOP_ACCESS_NONE = 2,
} infiniopAccess_t;

/** A tensor that has a descriptor of its own. */
typedef struct {
    const char *name;
    infiniopAccess_t access;
    bool optional;            /**< Its descriptor may be NULL. */
    const char *written_with; /**< NULL, or an optional tensor in whose presence this input is written too. */
} infiniopTensorInfo_t;

/** The operator's header says how long an array is, and what the last three kinds point to. */
typedef enum {
    INFINIOP_PARAMETER_TENSOR_DESCRIPTOR = 0,
    INFINIOP_PARAMETER_TENSOR_DATA = 1,
    INFINIOP_PARAMETER_NUMBER = 2, /**< Also a bool or an enumeration. */
    INFINIOP_PARAMETER_DTYPE = 3,  /**< An infiniDtype_t. */
    INFINIOP_PARAMETER_TEXT = 4,
    INFINIOP_PARAMETER_NUMBER_ARRAY = 5,
    INFINIOP_PARAMETER_TENSOR_DESCRIPTOR_ARRAY = 6,
    INFINIOP_PARAMETER_POINTER_ARRAY = 7,
    INFINIOP_PARAMETER_POINTER = 8,
    INFINIOP_PARAMETER_CONST_POINTER = 9,
} infiniopParameterKind_t;

typedef struct {
    const char *name; /**< As in the header, but a tensor's descriptor has the tensor's name. */
    infiniopParameterKind_t kind;
    infiniDtype_t dtype; /**< Of the C type of a NUMBER, a DTYPE or a NUMBER_ARRAY's elements; otherwise INVALID. */
    const infiniopTensorInfo_t *tensor; /**< Of a TENSOR_DESCRIPTOR or TENSOR_DATA; otherwise NULL. */
} infiniopParameterInfo_t;

typedef struct {
    const char *symbol;
    void (*address)(void); /**< To be cast to the function's own type. */
    const infiniopParameterInfo_t *parameters;
    size_t num_parameters;
    void (*reserved)(void); /**< For the library. */
} infiniopFunctionInfo_t;

/** One pair of a create and a run function. Later versions may add members at the end. */
typedef struct {
    const char *name; /**< Such as "RMSNorm". */
    const char *base; /**< Its own name, or that of the operator of which it is a further form. */
    const infiniopTensorInfo_t *tensors;
    size_t num_tensors;
    /** create(handle, &desc, parameters...) */
    infiniopFunctionInfo_t create;
    /** run(desc, workspace, workspace_size, parameters..., stream) */
    infiniopFunctionInfo_t run;
    /** If this is NULL, run has no parameters for a workspace. */
    infiniStatus_t (*get_workspace_size)(struct InfiniopDescriptor *desc, size_t *size);
    infiniStatus_t (*destroy)(struct InfiniopDescriptor *desc);
} infiniopOperatorInfo_t;

/** Every operator, in the order of strcmp on their names. */
__INFINI_C __export infiniStatus_t infiniopListOperators(const infiniopOperatorInfo_t *const **operators,
                                                         size_t *count);

/** BAD_PARAM if there is none of that name. */
__INFINI_C __export infiniStatus_t infiniopFindOperator(const char *name, const infiniopOperatorInfo_t **info);

/** `real` for a NUMBER of F32 or F64, `integer` for another NUMBER or a DTYPE, and otherwise `pointer`. */
typedef union {
    const void *pointer;
    double real;
    int64_t integer;
} infiniopValue_t;

/** Calls info->create with a value for each parameter. BAD_PARAM for an integer that its C type cannot hold. */
__INFINI_C __export infiniStatus_t infiniopCreateOperator(const infiniopOperatorInfo_t *info, infiniopHandle_t handle,
                                                          struct InfiniopDescriptor **desc_ptr,
                                                          const infiniopValue_t *values);

/** The same for info->run. An operator that takes no workspace ignores it. */
__INFINI_C __export infiniStatus_t infiniopRunOperator(const infiniopOperatorInfo_t *info,
                                                       struct InfiniopDescriptor *desc, void *workspace,
                                                       size_t workspace_size, const infiniopValue_t *values,
                                                       void *stream);

#endif
