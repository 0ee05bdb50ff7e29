#ifndef INFINIOP_OPS_RANDOM_SAMPLE_H
#define INFINIOP_OPS_RANDOM_SAMPLE_H

#include "../operator_descriptor.h"

/**
 * Picks an index from logits, with the random number as an argument.
 *
 * If random_val, topp or temperature is 0, or topk is 1, the result is the index of the first maximum. Otherwise take
 * the logits x in falling order, equal ones by index, and let c[i] be the sum of exp((x[j] - x[0]) / temperature) over
 * j <= i. The result is the first with c[i] >= random_val * min(c[k - 1], topp * c[V - 1]), where k is topk, or V if
 * topk is not in [1, V]. NaN counts as -infinity.
 *
 * This is not the usual top-p: the token at the edge keeps only the part of its weight that lies within topp, and topp
 * is a share of all tokens, not of the top k. Sampler has the distribution of transformers.
 *
 * probs is [V] of F16, BF16, F32 or F64, with any stride, and holds the logits. result is one element of any integer
 * dtype that can hold V - 1. random_val is in [0, 1]; topp and temperature are not negative.
 *
 * In the batch form probs is [B, V], result is [B] and batch_size is B. The four arrays of B scalars are in host
 * memory, and are read before the call returns. It gives BAD_PARAM if a buffer is not addressable on the device. The
 * workspace and destroy functions serve both forms.
 */
typedef struct InfiniopDescriptor *infiniopRandomSampleDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateRandomSampleDescriptor(infiniopHandle_t handle,
                                                                        infiniopRandomSampleDescriptor_t *desc_ptr,
                                                                        infiniopTensorDescriptor_t result,
                                                                        infiniopTensorDescriptor_t probs);

__INFINI_C __export infiniStatus_t infiniopGetRandomSampleWorkspaceSize(infiniopRandomSampleDescriptor_t desc,
                                                                        size_t *size);

__INFINI_C __export infiniStatus_t infiniopCreateRandomSampleBatchDescriptor(infiniopHandle_t handle,
                                                                             infiniopRandomSampleDescriptor_t *desc_ptr,
                                                                             infiniopTensorDescriptor_t result,
                                                                             infiniopTensorDescriptor_t probs);

__INFINI_C __export infiniStatus_t infiniopRandomSample(infiniopRandomSampleDescriptor_t desc, void *workspace,
                                                        size_t workspace_size, void *result, const void *probs,
                                                        float random_val, float topp, int topk, float temperature,
                                                        void *stream);

__INFINI_C __export infiniStatus_t infiniopRandomSampleBatch(infiniopRandomSampleDescriptor_t desc, void *workspace,
                                                             size_t workspace_size, void *result, const void *probs,
                                                             const float *random_val, const float *topp,
                                                             const int *topk, const float *temperature, int batch_size,
                                                             void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyRandomSampleDescriptor(infiniopRandomSampleDescriptor_t desc);

#endif
