#ifndef INFINIOP_OPS_FUSED_MOE_MXFP4_H
#define INFINIOP_OPS_FUSED_MOE_MXFP4_H

#include "../operator_descriptor.h"
#include "fused_moe.h"

/**
 * FusedMoe without biases, on weights in the layout of Mxfp4Dequantize. The activation is SWIGLU or SITUGLU.
 *
 * w13_packed is [E, 2 I, H / 2], w13_scale [E, 2 I, H / 32], w2_packed [E, H, I / 2] and w2_scale [E, H, I / 32], all
 * dense U8. H and I are multiples of 32.
 */
typedef struct InfiniopDescriptor *infiniopFusedMoeMxfp4Descriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateFusedMoeMxfp4Descriptor(
    infiniopHandle_t handle, infiniopFusedMoeMxfp4Descriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t selected_experts,
    infiniopTensorDescriptor_t routing_weights, infiniopTensorDescriptor_t w13_packed,
    infiniopTensorDescriptor_t w13_scale, infiniopTensorDescriptor_t w2_packed, infiniopTensorDescriptor_t w2_scale,
    infiniopFusedMoeActivation_t activation);

__INFINI_C __export infiniStatus_t infiniopGetFusedMoeMxfp4WorkspaceSize(infiniopFusedMoeMxfp4Descriptor_t desc,
                                                                         size_t *size);

__INFINI_C __export infiniStatus_t infiniopFusedMoeMxfp4(infiniopFusedMoeMxfp4Descriptor_t desc, void *workspace,
                                                         size_t workspace_size, void *output, const void *input,
                                                         const void *selected_experts, const void *routing_weights,
                                                         const void *w13_packed, const void *w13_scale,
                                                         const void *w2_packed, const void *w2_scale, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyFusedMoeMxfp4Descriptor(infiniopFusedMoeMxfp4Descriptor_t desc);

#endif
