#ifndef INFINIOP_OPS_QUANTIZE_H
#define INFINIOP_OPS_QUANTIZE_H

#include "../operator_descriptor.h"

/** What is quantised. It is computed in F32, and is not rounded to the dtype of x. */
typedef enum {
    INFINIOP_QUANTIZE_PLAIN = 0,    /**< v = x */
    INFINIOP_QUANTIZE_RMS_NORM = 1, /**< v = x / sqrt(mean(x^2) + epsilon) * norm_weight, in each row */
    INFINIOP_QUANTIZE_SWIGLU = 2,   /**< v = silu(x[:, :K]) * x[:, K:] */
} infiniopQuantizePrologue_t;

/**
 * Quantises activations symmetrically: codes = v / scale, rounded to nearest even and saturated at the limit.
 *
 * codes is [M, K], in F8 with a limit of 448 or in I8 with one of 127. x is [M, K], or [M, 2 K] for SWIGLU, in F16,
 * BF16 or F32. norm_weight is [K] in any of those, and is optional; it and epsilon are only for RMS_NORM. All tensors
 * have any strides.
 *
 * Exactly one of these has a descriptor. Both are F32.
 *     scales        receives max |v| / limit, but at least 2^-126, and 1 where all v are 0. Its shape tells what shares
 *                   a scale: one element for the tensor, [M, 1] for a row, [M, ceil(K / 128)] for 128 of a row.
 *     static_scale  is one element that is used as it is, such as a checkpoint's input_scale.
 *
 * A NaN or an infinity among the v becomes their scale. A quotient that is NaN has the code NaN in F8, and 0 in I8.
 */
typedef struct InfiniopDescriptor *infiniopQuantizeDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateQuantizeDescriptor(
    infiniopHandle_t handle, infiniopQuantizeDescriptor_t *desc_ptr, infiniopTensorDescriptor_t codes,
    infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t static_scale,
    infiniopTensorDescriptor_t norm_weight, infiniopQuantizePrologue_t prologue, float epsilon);

__INFINI_C __export infiniStatus_t infiniopGetQuantizeWorkspaceSize(infiniopQuantizeDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopQuantize(infiniopQuantizeDescriptor_t desc, void *workspace,
                                                    size_t workspace_size, void *codes, void *scales, const void *x,
                                                    const void *static_scale, const void *norm_weight, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyQuantizeDescriptor(infiniopQuantizeDescriptor_t desc);

#endif
