#ifndef INFINIOP_OPS_MASKED_SELECT_H
#define INFINIOP_OPS_MASKED_SELECT_H

#include "../operator_descriptor.h"

#include <stdbool.h>

/**
 * The elements of input whose byte in mask is not 0, in row-major order. mask is BOOL, and input has any dtype but
 * C128. They have one shape and any strides.
 *
 * `data_ptr` and `dlen` point to host variables. *dlen receives the number of elements, and *data_ptr a dense array of
 * them in the DEVICE's memory, or NULL if there are none. It belongs to the caller, who releases it with C++'s delete[]
 * on the CPU, and with infinirtFree or cudaFree on a GPU. A run waits for `stream` and allocates, so a graph cannot
 * capture it.
 */
typedef struct InfiniopDescriptor *infiniopMaskedSelectDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMaskedSelectDescriptor(infiniopHandle_t handle,
                                                                        infiniopMaskedSelectDescriptor_t *desc_ptr,
                                                                        infiniopTensorDescriptor_t input_desc,
                                                                        infiniopTensorDescriptor_t mask_desc);

__INFINI_C __export infiniStatus_t infiniopGetMaskedSelectWorkspaceSize(infiniopMaskedSelectDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopMaskedSelect(infiniopMaskedSelectDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, const void *input, const bool *mask,
                                                        void **data_ptr, size_t *dlen, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMaskedSelectDescriptor(infiniopMaskedSelectDescriptor_t desc);

#endif
