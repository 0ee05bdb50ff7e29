#ifndef INFINIOP_OPS_CONV_H
#define INFINIOP_OPS_CONV_H

#include "../operator_descriptor.h"

/**
 * The cross-correlation of x with w along n = 1, 2 or 3 spatial axes, plus a bias. It has one group, and pads with
 * zeros. convolution.h has groups and the transpose.
 *
 * x is [N, Cin, in...], w is [Cout, Cin, kernel...] and y is [N, Cout, out...], where out = (in + 2 * pad - dilation *
 * (kernel - 1) - 1) / stride + 1. bias is [Cout], or absent. They have one dtype (F16, BF16 or F32) and any strides.
 * Sums and the bias are added in F32, never TF32, and rounded once.
 *
 * pads, strides and dilations are host arrays of n 64-bit integers, the outermost axis first. NULL stands for pads of
 * 0, and for strides or dilations of 1. A stride or a dilation of 0, or a kernel that does not fit the padded input, is
 * BAD_TENSOR_SHAPE.
 *
 * oneDNN or cuDNN does the work where it is present and takes the problem, unless the environment has
 * INFINI_VENDOR_CONVOLUTION=0 at create. Threads that launch through cuDNN on one GPU take turns.
 */
typedef struct InfiniopDescriptor *infiniopConvDescriptor_t;

__INFINI_C __export infiniStatus_t infiniopCreateConvDescriptor(
    infiniopHandle_t handle, infiniopConvDescriptor_t *desc_ptr, infiniopTensorDescriptor_t y_desc,
    infiniopTensorDescriptor_t x_desc, infiniopTensorDescriptor_t w_desc, infiniopTensorDescriptor_t b_desc, void *pads,
    void *strides, void *dilations, size_t n);

__INFINI_C __export infiniStatus_t infiniopGetConvWorkspaceSize(infiniopConvDescriptor_t desc, size_t *size);

__INFINI_C __export infiniStatus_t infiniopConv(infiniopConvDescriptor_t desc, void *workspace, size_t workspace_size,
                                                void *y, const void *x, const void *w, const void *bias, void *stream);

__INFINI_C __export infiniStatus_t infiniopDestroyConvDescriptor(infiniopConvDescriptor_t desc);

#endif
