#ifndef INFINIOP_OPS_FUSED_H
#define INFINIOP_OPS_FUSED_H

#include "../operator_descriptor.h"

/**
 * An operator that is made from text, such as "t = a * x + b; y = t * sigmoid(t)", and runs in one pass over memory.
 * docs/fused-expressions.md describes the language and its types.
 *
 * Inputs broadcast by shape, as in NumPy. Each output has the common shape, or that with a last extent of 1 if it comes
 * from a reduction. Tensors have any strides and any floating-point, integer or BOOL dtype but F8 and U64. An output
 * may be an input. The limits are 4,096 characters, 64 levels of nesting, 16 tensors and 16 scalars.
 */
typedef struct InfiniopDescriptor *infiniopFusedDescriptor_t;

typedef struct {
    const char *name;
    infiniopTensorDescriptor_t tensor;
} infiniopNamedTensor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedDescriptor(infiniopHandle_t handle,
                                                                 infiniopFusedDescriptor_t *desc_ptr, const char *text,
                                                                 const infiniopNamedTensor_t *outputs,
                                                                 size_t num_outputs,
                                                                 const infiniopNamedTensor_t *inputs, size_t num_inputs,
                                                                 const char *const *scalar_names, size_t num_scalars);

__INFINI_C __export infiniStatus_t infiniopGetFusedWorkspaceSize(infiniopFusedDescriptor_t desc, size_t *size);

/** The three arrays are in host memory, in the order that was given at create. */
__INFINI_C __export infiniStatus_t infiniopFused(infiniopFusedDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *const *outputs, const void *const *inputs, const double *scalars,
                                                 void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedDescriptor(infiniopFusedDescriptor_t desc);

#endif
