#ifndef INFINIOP_OPS_CONVOLUTION_H
#define INFINIOP_OPS_CONVOLUTION_H

#include "../operator_descriptor.h"

#include <stdint.h>

/**
 * Zero is the usual choice for each member but `size`. An array has an entry for each spatial axis, the outermost
 * first; the rest are ignored. Later versions may add members at the end.
 */
typedef struct {
    size_t size;            /**< sizeof(infiniopConvolutionOptions_t). Members that the library lacks must be 0. */
    int64_t groups;         /**< 0 is 1. */
    int64_t transposed;     /**< 0 or 1. */
    int64_t strides[3];     /**< 0 is 1. */
    int64_t dilations[3];   /**< 0 is 1. */
    int64_t pads[3];        /**< At both ends. */
    int64_t output_pads[3]; /**< Only if it is transposed. Each is less than its stride or its dilation. */
} infiniopConvolutionOptions_t;

/**
 * The cross-correlation of x with w along 1, 2 or 3 spatial axes, or its transpose, plus a bias. It pads with zeros.
 *
 * x is [N, Cin, in...] and y is [N, Cout, out...]. bias is [Cout], or absent. The channels fall into G consecutive
 * groups, each of which sees only its own inputs; G = Cin is a depthwise convolution.
 *
 *     ordinary    w is [Cout, Cin / G, kernel...]  out = (in + 2 * pad - span) / stride + 1
 *     transposed  w is [Cin, Cout / G, kernel...]  out = (in - 1) * stride + span - 2 * pad + output_pad
 *
 * where span = dilation * (kernel - 1) + 1. The tensors have one dtype (F16, BF16 or F32) and any strides; dense ones
 * with the channels last are the fastest on a CPU. Sums and the bias are added in F32, never TF32, and rounded once.
 * `options` may be NULL.
 *
 * oneDNN or cuDNN does the work as in conv.h. docs/operators.md says which problems they are given.
 */
typedef struct InfiniopDescriptor *infiniopConvolutionDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateConvolutionDescriptor(
    infiniopHandle_t handle, infiniopConvolutionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y,
    infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t w, infiniopTensorDescriptor_t bias,
    const infiniopConvolutionOptions_t *options);

__INFINI_C __export infiniStatus_t infiniopGetConvolutionWorkspaceSize(infiniopConvolutionDescriptor_t desc,
                                                                       size_t *size);

__INFINI_C __export infiniStatus_t infiniopConvolution(infiniopConvolutionDescriptor_t desc, void *workspace,
                                                       size_t workspace_size, void *y, const void *x, const void *w,
                                                       const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyConvolutionDescriptor(infiniopConvolutionDescriptor_t desc);

#endif
