#ifndef INFINIOP_OPS_LINEAR_MXFP4_H
#define INFINIOP_OPS_LINEAR_MXFP4_H

#include "../operator_descriptor.h"

/**
 * output[..., n] = alpha * (the sum over k of input[..., k] * W[n, k]) + bias[n], where W is the Mxfp4Dequantize of
 * packed_weight, [N, K / 2], and weight_scale, [N, K / 32].
 *
 * input is [..., K], output is [..., N] and the optional bias is [N], all F16, BF16 or F32. All tensors are dense.
 */
typedef struct InfiniopDescriptor *infiniopLinearMxfp4Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLinearMxfp4Descriptor(
    infiniopHandle_t handle, infiniopLinearMxfp4Descriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t packed_weight, infiniopTensorDescriptor_t weight_scale,
    infiniopTensorDescriptor_t bias, float alpha);

__INFINI_C __export infiniStatus_t infiniopGetLinearMxfp4WorkspaceSize(infiniopLinearMxfp4Descriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopLinearMxfp4(infiniopLinearMxfp4Descriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *output, const void *input,
                                                       const void *packed_weight, const void *weight_scale,
                                                       const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLinearMxfp4Descriptor(infiniopLinearMxfp4Descriptor_t desc);

#endif
