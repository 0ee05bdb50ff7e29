#ifndef INFINIOP_OPS_LAYER_NORM_H
#define INFINIOP_OPS_LAYER_NORM_H

#include "../operator_descriptor.h"

/**
 * Normalises over the last dimension, with the biased variance:
 *
 *     input_std_deviation   = sqrt(var(input) + eps)
 *     input_standardization = (input - mean(input)) / input_std_deviation
 *     output                = input_standardization * weight + bias
 *
 * input, output and input_standardization are [..., D]; input_std_deviation is [...]; weight and bias are [D].
 * Despite their names, input_standardization and input_std_deviation are outputs. They, weight and bias are optional:
 * pass NULL for both the descriptor and the data. All tensors have one dtype (F16, BF16, F32 or F64) and any strides.
 * output may be input. eps is not negative.
 */
typedef struct InfiniopDescriptor *infiniopLayerNormDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateLayerNormDescriptor(
    infiniopHandle_t handle, infiniopLayerNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input_standardization, infiniopTensorDescriptor_t input_std_deviation,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, float eps);

/**
 * The same operator over all dimensions from `axis` on, which counts from the end if negative. With axis 1, an
 * [N, C, H, W] input is normalised per sample: weight and bias are [C, H, W] and input_std_deviation is [N].
 * Size, run and destroy the descriptor with the functions below.
 */
__INFINI_C __export infiniStatus_t infiniopCreateLayerNormFromAxisDescriptor(
    infiniopHandle_t handle, infiniopLayerNormDescriptor_t *desc_ptr, infiniopTensorDescriptor_t output,
    infiniopTensorDescriptor_t input_standardization, infiniopTensorDescriptor_t input_std_deviation,
    infiniopTensorDescriptor_t input, infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, int axis,
    float eps);

__INFINI_C __export infiniStatus_t infiniopGetLayerNormWorkspaceSize(infiniopLayerNormDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopLayerNorm(infiniopLayerNormDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *output, void *input_standardization,
                                                     void *input_std_deviation, const void *input, const void *weight,
                                                     const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyLayerNormDescriptor(infiniopLayerNormDescriptor_t desc);

#endif
