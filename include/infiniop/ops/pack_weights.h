#ifndef INFINIOP_OPS_PACK_WEIGHTS_H
#define INFINIOP_OPS_PACK_WEIGHTS_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * Packs the quantised weights of a linear layer for PackedLinear, from a checkpoint's tensors as they are stored.
 *
 * The layer has K inputs and N outputs, each from 1 to 2^24, and G groups of inputs that share a scale. A group is a
 * multiple of 16 inputs, or all of them. Scales are F16, BF16 or F32 unless the table says otherwise. Tensors have any
 * strides; one that the format lacks has a NULL descriptor. Below, each is followed by its name in the checkpoint.
 *
 * "gptq", "gptq_v2": codes of b = 4 or 8 bits. The first stores its zero points less one.
 *     weight  qweight  I32 [K b / 32, N]
 *     scales  scales   [G, N]
 *     zeros   qzeros   I32 [G, N b / 32]
 *     g_idx   g_idx    I32 or I64 [K], optional: each input's group. An index out of range is an error, and so is a
 *                      group larger than K / G, rounded up to a power of two and to 16.
 * "awq": 4 bits, in the "gemm" version.
 *     weight  qweight  I32 [K, N / 8]
 *     scales  scales   [G, N]
 *     zeros   qzeros   I32 [G, N / 8]
 * "fp8"
 *     weight  weight   F8 [N, K]
 *     scales  weight_scale or weight_scale_inv, by which codes are multiplied: one element, [N], [N, G], or one for
 *             each block, as in [ceil(N / 128), ceil(K / 128)]
 * "mxfp4"
 *     weight  weight or blocks        U8 [N, K / 2] or [N, K / 32, 16]
 *     scales  weight_scale or scales  U8 [N, K / 32]
 * "nvfp4": as Model Optimizer stores it.
 *     weight        weight          U8 [N, K / 2]
 *     scales        weight_scale    F8 [N, K / 16]
 *     global_scale  weight_scale_2  one element, which multiplies
 * "compressed-tensors": the dtype of weight tells the scheme.
 *     weight        weight_packed        I32 [N, K b / 32], with b = 4 or 8; or U8, for MXFP4 and NVFP4
 *                   or weight            I8 or F8 [N, K]
 *     scales        weight_scale         as for "fp8", "mxfp4" or "nvfp4"
 *     zeros         weight_zero_point    optional, for integers: I32 [N b / 32, G], or I8 in the shape of scales
 *     g_idx         weight_g_idx         optional, for integers: as for "gptq"
 *     global_scale  weight_global_scale  for NVFP4: one element, which divides
 * "Q4_0", "Q8_0", "Q4_K", "Q5_K", "Q6_K": GGUF's blocks.
 *     weight  U8 [N, the bytes of a row]
 *
 * in_features is K. It may be 0, except with the I32 of "compressed-tensors", whose shape does not tell it.
 *
 * packed is U8 [layout.bytes], dense, at a multiple of 4 bytes; one of 64 is fastest. Its contents depend on the device
 * and on the library's version, so keep it in memory only. The checkpoint's tensors can be freed after the run.
 */
typedef struct InfiniopDescriptor *infiniopPackWeightsDescriptor_t;

/** Describes packed weights. Copy it freely, but change nothing in it. */
typedef struct {
    int64_t out_features, in_features;
    int64_t bytes;
    int64_t opaque[13];
} infiniopPackedLayout_t;

__INFINI_C __export infiniStatus_t infiniopGetPackedLayout(
    infiniopHandle_t handle, infiniopPackedLayout_t *layout, infiniopTensorDescriptor_t weight,
    infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros, infiniopTensorDescriptor_t g_idx,
    infiniopTensorDescriptor_t global_scale, const char *format, int64_t in_features);

__INFINI_C __export infiniStatus_t infiniopCreatePackWeightsDescriptor(
    infiniopHandle_t handle, infiniopPackWeightsDescriptor_t *desc_ptr, infiniopTensorDescriptor_t packed,
    infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros,
    infiniopTensorDescriptor_t g_idx, infiniopTensorDescriptor_t global_scale, const char *format, int64_t in_features);

__INFINI_C __export infiniStatus_t infiniopGetPackWeightsWorkspaceSize(infiniopPackWeightsDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopPackWeights(infiniopPackWeightsDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *packed, const void *weight,
                                                       const void *scales, const void *zeros, const void *g_idx,
                                                       const void *global_scale, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyPackWeightsDescriptor(infiniopPackWeightsDescriptor_t desc);

#endif
