#ifndef INFINIOP_OPS_LOGADDEXP2_H
#define INFINIOP_OPS_LOGADDEXP2_H

#include "../operator_descriptor.h"

/**
 * c = log2(2^a + 2^b), which does not overflow. Two equal infinities give that infinity.
 *
 * All tensors have one shape and one dtype, and any strides; an input is broadcast by giving it strides of 0.
 * Dtypes: F16, BF16, F32, F64. The output may be an input.
 * Accuracy: within 6 ulp, and 1 ulp in F16 and BF16. A result between -1 and 1 may have the error of a result of 1 in
 * F32 or F64.
 */
typedef struct InfiniopDescriptor *infiniopLogAddExp2Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLogAddExp2Descriptor(infiniopHandle_t handle,
                                                                      infiniopLogAddExp2Descriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t c,
                                                                      infiniopTensorDescriptor_t a,
                                                                      infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetLogAddExp2WorkspaceSize(infiniopLogAddExp2Descriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopLogAddExp2(infiniopLogAddExp2Descriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *c, const void *a, const void *b,
                                                      void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLogAddExp2Descriptor(infiniopLogAddExp2Descriptor_t desc);

#endif
