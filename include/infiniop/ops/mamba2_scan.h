#ifndef INFINIOP_OPS_MAMBA2_SCAN_H
#define INFINIOP_OPS_MAMBA2_SCAN_H

#include "../operator_descriptor.h"

/**
 * Mamba-2's scan (SSD), for prompts and for decoding. Each head h has a state S of P x N, which takes a request's
 * tokens in order:
 *
 *   step = softplus(dt + dt_bias[h]), which is its argument above 20
 *   S = exp(-exp(A_log[h]) * step) * S + step * x b^T
 *   out = S c + d[h] * x
 *
 * x and out are [B, T, H, P], and b and c are [B, T, G, N], with a last stride of 1 and sizes up to 512. Head h has
 * group h / (H / G). These are F16, BF16 or F32; dt is [B, T, H], of such a dtype of its own. A_log, d and dt_bias are
 * dense F32 [H]. The states are [slots, H, P, N], both of x's dtype or both F32. docs/operators.md says how requests
 * find their tokens and their slots, and when a GPU rounds to x's dtype on the way.
 */
typedef struct InfiniopDescriptor *infiniopMamba2ScanDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMamba2ScanDescriptor(
    infiniopHandle_t handle, infiniopMamba2ScanDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t x,
    infiniopTensorDescriptor_t dt, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t c,
    infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t d, infiniopTensorDescriptor_t dt_bias,
    infiniopTensorDescriptor_t cu_seqlens, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices);

__INFINI_C __export infiniStatus_t infiniopGetMamba2ScanWorkspaceSize(infiniopMamba2ScanDescriptor_t desc,
                                                                      size_t *size);

__INFINI_C __export infiniStatus_t infiniopMamba2Scan(infiniopMamba2ScanDescriptor_t desc, void *workspace,
                                                      size_t workspace_size, void *out, void *initial_state,
                                                      void *final_state, const void *x, const void *dt, const void *b,
                                                      const void *c, const void *A_log, const void *d,
                                                      const void *dt_bias, const void *cu_seqlens,
                                                      const void *initial_state_indices,
                                                      const void *final_state_indices, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyMamba2ScanDescriptor(infiniopMamba2ScanDescriptor_t desc);

#endif
