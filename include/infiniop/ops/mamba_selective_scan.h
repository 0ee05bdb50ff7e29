#ifndef INFINIOP_OPS_MAMBA_SELECTIVE_SCAN_H
#define INFINIOP_OPS_MAMBA_SELECTIVE_SCAN_H

#include "../operator_descriptor.h"

/**
 * Mamba's scan. Each channel m of each batch row has a state s of N values, which takes the tokens in order, in F32:
 *
 *   step = softplus(dt[m] + dt_bias[m]), which is its argument above 20
 *   s[n] = exp(-exp(a_log[m, n]) * step) * s[n] + step * b[n] * x[m]
 *   out[m] = (the sum of s[n] * c[n] + d[m] * x[m]) * silu(gate[m])
 *
 * out, x, dt and gate are [B, T, C], b and c are [B, T, N] with N up to 128, a_log is [C, N], and d and dt_bias are
 * [C], all F16, BF16 or F32. state is F32 [B or more, C, N], and is updated in place. Every last stride is 1.
 */
typedef struct InfiniopDescriptor *infiniopMambaSelectiveScanDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateMambaSelectiveScanDescriptor(
    infiniopHandle_t handle, infiniopMambaSelectiveScanDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t dt, infiniopTensorDescriptor_t b,
    infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a_log, infiniopTensorDescriptor_t d,
    infiniopTensorDescriptor_t gate, infiniopTensorDescriptor_t dt_bias, infiniopTensorDescriptor_t state);

__INFINI_C __export infiniStatus_t
infiniopGetMambaSelectiveScanWorkspaceSize(infiniopMambaSelectiveScanDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopMambaSelectiveScan(infiniopMambaSelectiveScanDescriptor_t desc,
                                                              void *workspace, size_t workspace_size, void *out,
                                                              const void *x, const void *dt, const void *b,
                                                              const void *c, const void *a_log, const void *d,
                                                              const void *gate, const void *dt_bias, void *state,
                                                              void *stream);

__INFINI_C __export infiniStatus_t
infiniopDestroyMambaSelectiveScanDescriptor(infiniopMambaSelectiveScanDescriptor_t desc);

#endif
