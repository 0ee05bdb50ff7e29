#ifndef INFINIOP_OPS_LERP_H
#define INFINIOP_OPS_LERP_H

#include "../operator_descriptor.h"

/**
 * output = start + weight * (end - start). Weights of 0 and 1 give exactly start and end, and those beyond extrapolate.
 * If the descriptor of weight is NULL, weight_scalar takes its place and its pointer is ignored; otherwise
 * weight_scalar is ignored.
 *
 * The inputs broadcast to the shape of the output, as in NumPy. All tensors have one dtype, and any strides.
 * Dtypes: F16, BF16, F32, F64. The output may be an input of its layout.
 * Accuracy: within 3 ulp, and 1 ulp in F16 and BF16. In F32 and F64 those are ulps of the largest of the terms and the
 * result.
 */
typedef struct InfiniopDescriptor *infiniopLerpDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLerpDescriptor(infiniopHandle_t handle,
                                                                infiniopLerpDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t output,
                                                                infiniopTensorDescriptor_t start,
                                                                infiniopTensorDescriptor_t end,
                                                                infiniopTensorDescriptor_t weight, float weight_scalar);

__INFINI_C __export infiniStatus_t infiniopGetLerpWorkspaceSize(infiniopLerpDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLerp(infiniopLerpDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *output, const void *start, const void *end, const void *weight,
                                                void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLerpDescriptor(infiniopLerpDescriptor_t desc);

#endif
