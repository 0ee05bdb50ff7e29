#ifndef INFINIOP_OPS_LDEXP_H
#define INFINIOP_OPS_LDEXP_H

#include "../operator_descriptor.h"

/**
 * y = x * 2^exp. A floating-point exp may have a fraction.
 *
 * x and exp broadcast to the shape of y, as in NumPy. All tensors have any strides.
 * Dtypes: F16, BF16, F32 or F64 for both y and x; exp has theirs, I32 or I64. The output may be an input of its layout.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16; correctly rounded for a whole exp.
 */
typedef struct InfiniopDescriptor *infiniopLdexpDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLdexpDescriptor(infiniopHandle_t handle,
                                                                 infiniopLdexpDescriptor_t *desc_ptr,
                                                                 infiniopTensorDescriptor_t y,
                                                                 infiniopTensorDescriptor_t x,
                                                                 infiniopTensorDescriptor_t exp);

__INFINI_C __export infiniStatus_t infiniopGetLdexpWorkspaceSize(infiniopLdexpDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLdexp(infiniopLdexpDescriptor_t desc, void *workspace, size_t workspace_size,
                                                 void *y, const void *x, const void *exp, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLdexpDescriptor(infiniopLdexpDescriptor_t desc);

#endif
