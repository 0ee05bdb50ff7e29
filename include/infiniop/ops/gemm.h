#ifndef INFINIOP_OPS_GEMM_H
#define INFINIOP_OPS_GEMM_H

#include "../operator_descriptor.h"

/**
 * c = alpha * a @ b + beta * c, accumulated in F32 (never TF32).
 *
 * a is [M, K], b is [K, N] and c is [M, N], each with an optional leading batch dimension. The batch count is that of
 * c; an input of rank 2, batch extent 1 or batch stride 0 is shared by all batches. All have one dtype: F16, BF16 or
 * F32.
 *
 * Each matrix is row-major or column-major, with any padding; express a transpose through the strides. a and b may also
 * have any other strides, at the cost of a copy into the workspace. With beta = 0, c is not read. c overlaps no input.
 */
typedef struct InfiniopDescriptor *infiniopGemmDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateGemmDescriptor(infiniopHandle_t handle,
                                                                infiniopGemmDescriptor_t *desc_ptr,
                                                                infiniopTensorDescriptor_t c,
                                                                infiniopTensorDescriptor_t a,
                                                                infiniopTensorDescriptor_t b);

__INFINI_C __export infiniStatus_t infiniopGetGemmWorkspaceSize(infiniopGemmDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopGemm(infiniopGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *c, const void *a, const void *b, float alpha, float beta,
                                                void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyGemmDescriptor(infiniopGemmDescriptor_t desc);

#endif
