#ifndef INFINIOP_OPS_NRM2_H
#define INFINIOP_OPS_NRM2_H

#include "../operator_descriptor.h"

/**
 * result = sqrt(sum(x^2)), which is 0 for an empty x. The squares neither overflow nor underflow.
 *
 * x has rank 1 and any stride, and result has one element; both have one dtype (F16, BF16, F32 or F64). As in BLAS, the
 * pointer of a vector with a negative stride is its lowest address.
 */
typedef struct InfiniopDescriptor *infiniopNrm2Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateNrm2Descriptor(infiniopHandle_t handle,
                                                                infiniopNrm2Descriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t x,
                                                                infiniopTensorDescriptor_t result);

__INFINI_C __export infiniStatus_t infiniopGetNrm2WorkspaceSize(infiniopNrm2Descriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopNrm2(infiniopNrm2Descriptor_t desc, void *workspace, size_t workspace_size,
                                                const void *x, void *result, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyNrm2Descriptor(infiniopNrm2Descriptor_t desc);

#endif
