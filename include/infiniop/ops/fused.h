#ifndef INFINIOP_OPS_FUSED_H
#define INFINIOP_OPS_FUSED_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * An operator that is made from text, such as "t = a * x + b; y = t * sigmoid(t)", and runs in one pass over memory.
 * docs/fused-expressions.md describes the language and its types.
 *
 * Inputs broadcast by shape, as in NumPy. Each output has the common shape, or that with a last extent of 1 if it comes
 * from a reduction. Tensors have any strides and any floating-point, integer or BOOL dtype but F8 and U64. An output
 * may be an input. The limits are 4,096 characters, 64 levels of nesting, 16 tensors and 16 scalars.
 *
 * A scalar is a real number, or a 64-bit integer if its entry in scalar_names ends in ":i64", as "n:i64" does for n.
 * An I64 input whose name ends in ":iota" has no memory, and its pointer is ignored: each element is its own offset.
 */
typedef struct InfiniopDescriptor *infiniopFusedDescriptor_t;

typedef struct {
    const char *name;
    infiniopTensorDescriptor_t tensor;
} infiniopNamedTensor_t;

/** The member is `integer` for a scalar that was declared with ":i64", and otherwise `real`. */
typedef union {
    double real;
    int64_t integer;
} infiniopScalar_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedDescriptor(infiniopHandle_t handle,
                                                                 infiniopFusedDescriptor_t *desc_ptr, const char *text,
                                                                 const infiniopNamedTensor_t *outputs,
                                                                 size_t num_outputs,
                                                                 const infiniopNamedTensor_t *inputs, size_t num_inputs,
                                                                 const char *const *scalar_names, size_t num_scalars);

__INFINI_C __export infiniStatus_t infiniopGetFusedWorkspaceSize(infiniopFusedDescriptor_t desc, size_t *size);

/** The three arrays are in host memory, in the order that was given at create. An integer scalar must be whole. */
__INFINI_C __export infiniStatus_t infiniopFused(infiniopFusedDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *const *outputs, const void *const *inputs, const double *scalars,
                                                 void *stream);

/** The same, for integer scalars of any size: a double holds only those up to 2^53. */
__INFINI_C __export infiniStatus_t infiniopFusedTyped(infiniopFusedDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *const *outputs,
                                                      const void *const *inputs, const infiniopScalar_t *scalars,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedDescriptor(infiniopFusedDescriptor_t desc);

#endif
