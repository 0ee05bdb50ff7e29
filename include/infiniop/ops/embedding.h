#ifndef INFINIOP_OPS_EMBEDDING_H
#define INFINIOP_OPS_EMBEDDING_H

#include "../operator_descriptor.h"

/**
 * output[..., :] = weight[input[...], :], copied bit for bit.
 *
 * input is I32 or I64 of any rank. weight is [V, D] of any dtype up to 8 bytes wide, and output has that dtype and the
 * shape of input followed by D. All have any strides. An index outside [0, V) is an error.
 */
typedef struct InfiniopDescriptor *infiniopEmbeddingDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateEmbeddingDescriptor(infiniopHandle_t handle,
                                                                     infiniopEmbeddingDescriptor_t *desc_ptr,
                                                                     infiniopTensorDescriptor_t output,
                                                                     infiniopTensorDescriptor_t input,
                                                                     infiniopTensorDescriptor_t weight);

__INFINI_C __export infiniStatus_t infiniopEmbedding(infiniopEmbeddingDescriptor_t desc, void *output,
                                                     const void *input, const void *weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyEmbeddingDescriptor(infiniopEmbeddingDescriptor_t desc);

#endif
