#ifndef INFINIOP_OPS_TOPKROUTER_H
#define INFINIOP_OPS_TOPKROUTER_H

#include "../operator_descriptor.h"

/**
 * DeepSeek-V3's router. With s = sigmoid(x) in F32, an expert's score is s + correction_bias. Of 8 groups of 32, the 4
 * with the greatest sum of their two best scores are kept. Their best topk experts are chosen, at most 128, in the
 * order of MoeTopkSigmoid. The values are routed_scaling_factor * s / (the sum of their s + 1e-9).
 *
 * x is [T, 256], F16, BF16 or F32, with a last stride of 1, and correction_bias is a dense F32 [256]. values is F32 [T,
 * topk] and indices is I32 [T, topk], both dense.
 */
typedef struct InfiniopDescriptor *infiniopTopkrouterDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateTopkrouterDescriptor(infiniopHandle_t handle,
                                                                      infiniopTopkrouterDescriptor_t *desc_ptr,
                                                                      infiniopTensorDescriptor_t x,
                                                                      infiniopTensorDescriptor_t correction_bias);

__INFINI_C __export infiniStatus_t infiniopGetTopkrouterWorkspaceSize(infiniopTopkrouterDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopTopkrouter(infiniopTopkrouterDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *values, void *indices, const void *x,
                                                      const void *correction_bias, float routed_scaling_factor,
                                                      size_t topk, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyTopkrouterDescriptor(infiniopTopkrouterDescriptor_t desc);

#endif
