#ifndef INFINIOP_OPS_MXFP4_DEQUANTIZE_H
#define INFINIOP_OPS_MXFP4_DEQUANTIZE_H

#include "../operator_descriptor.h"

/**
 * out[..., k] = value(code k) * 2^(scales[..., k / 32] - 127), rounded once. The scale byte 255 is NaN.
 *
 * Code k is in byte k / 2, low bits first. Its bit 3 is the sign, and the others choose among 0, 0.5, 1, 1.5, 2, 3, 4
 * and 6. out is [..., K], F16, BF16 or F32, with K a positive multiple of 32. packed is U8 [..., K / 2] and scales is
 * U8 [..., K / 32]. All are dense.
 */
typedef struct InfiniopDescriptor *infiniopMxfp4DequantizeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMxfp4DequantizeDescriptor(
    infiniopHandle_t handle, infiniopMxfp4DequantizeDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t packed, infiniopTensorDescriptor_t scales);

__INFINI_C __export infiniStatus_t infiniopGetMxfp4DequantizeWorkspaceSize(infiniopMxfp4DequantizeDescriptor_t desc,
                                                                           size_t *size);

__INFINI_C __export infiniStatus_t infiniopMxfp4Dequantize(infiniopMxfp4DequantizeDescriptor_t desc, void *workspace,
                                                           size_t workspace_size, void *out, const void *packed,
                                                           const void *scales, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMxfp4DequantizeDescriptor(infiniopMxfp4DequantizeDescriptor_t desc);

#endif
