#ifndef INFINIOP_OPS_MULTI_LORA_H
#define INFINIOP_OPS_MULTI_LORA_H

#include "../operator_descriptor.h"

/**
 * Adds each row's own low-rank adapter: y[m] = base[m] + scalings[l] * x[m] @ lora_a[l]^T @ lora_b[l]^T, where l is
 * adapters[m].
 *
 *     y, base   [M, N]; y may be base
 *     x         [M, K]
 *     lora_a    [L, R, K]. An adapter of a lower rank is padded with zeros.
 *     lora_b    [L, N, R]
 *     adapters  I32 or I64 [M], in any order. A negative one leaves the row as it is, and L or more is an error.
 *     scalings  optional: F32 [L], such as alpha / rank
 *
 * The first five have one dtype, F16, BF16 or F32, to which x @ lora_a^T is rounded. L, R and K are 1 or more. All have
 * any strides.
 */
typedef struct InfiniopDescriptor *infiniopMultiLoraDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMultiLoraDescriptor(
    infiniopHandle_t handle, infiniopMultiLoraDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t base, infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t lora_a,
    infiniopTensorDescriptor_t lora_b, infiniopTensorDescriptor_t adapters, infiniopTensorDescriptor_t scalings);

__INFINI_C __export infiniStatus_t infiniopGetMultiLoraWorkspaceSize(infiniopMultiLoraDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMultiLora(infiniopMultiLoraDescriptor_t desc, void *workspace,
                                                     size_t workspace_size, void *y, const void *base, const void *x,
                                                     const void *lora_a, const void *lora_b, const void *adapters,
                                                     const void *scalings, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMultiLoraDescriptor(infiniopMultiLoraDescriptor_t desc);

#endif
