#ifndef INFINIOP_OPS_ONES_H
#define INFINIOP_OPS_ONES_H

#include "../operator_descriptor.h"

/**
 * y = 1, for any strides of y. Its padding is left alone.
 *
 * x is never read, and may be NULL; if it is described, it has the shape and dtype of y.
 * Dtypes: all but the complex ones.
 */
typedef struct InfiniopDescriptor *infiniopOnesDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateOnesDescriptor(infiniopHandle_t handle,
                                                                infiniopOnesDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t y,
                                                                infiniopTensorDescriptor_t x);

__INFINI_C __export infiniStatus_t infiniopGetOnesWorkspaceSize(infiniopOnesDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopOnes(infiniopOnesDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyOnesDescriptor(infiniopOnesDescriptor_t desc);

#endif
