// The part of cuDNN 9 that we call. test/unit/vendor_declarations_test.cc holds it against cudnn.h.
#pragma once

#include "common/nvidia/driver.h"

namespace infini::cudnn {

// X(our name, value, the vendor's name)
#define INFINI_CUDNN_CONSTANTS(X)                                                                                      \
    X(kDataF32, 0, CUDNN_DATA_FLOAT)                                                                                   \
    X(kDataF16, 2, CUDNN_DATA_HALF)                                                                                    \
    X(kDataBF16, 9, CUDNN_DATA_BFLOAT16)                                                                               \
    X(kChannelsFirst, 0, CUDNN_TENSOR_NCHW)                                                                            \
    X(kChannelsLast, 1, CUDNN_TENSOR_NHWC)                                                                             \
    X(kCrossCorrelation, 1, CUDNN_CROSS_CORRELATION)                                                                   \
    X(kTensorCores, 1, CUDNN_TENSOR_OP_MATH)                                                                           \
    X(kNoTensorCores, 3, CUDNN_FMA_MATH)                                                                               \
    X(kImplicitGemm, 1, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM)                                              \
    X(kTransposedGemm, 1, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1)

INFINI_CUDNN_CONSTANTS(INFINI_DECLARE_CONSTANT)

// The library's handle and its descriptors of tensors, filters and convolutions.
using Object = void *;

#define INFINI_CUDNN_FUNCTIONS(X)                                                                                      \
    X(create, cudnnCreate, Object *)                                                                                   \
    X(setStream, cudnnSetStream, Object, cuda::Stream)                                                                 \
    X(tensorCreate, cudnnCreateTensorDescriptor, Object *)                                                             \
    X(tensorSet, cudnnSetTensorNdDescriptor, Object, int, int, const int *, const int *)                               \
    X(tensorDestroy, cudnnDestroyTensorDescriptor, Object)                                                             \
    X(filterCreate, cudnnCreateFilterDescriptor, Object *)                                                             \
    X(filterSet, cudnnSetFilterNdDescriptor, Object, int, int, int, const int *)                                       \
    X(filterDestroy, cudnnDestroyFilterDescriptor, Object)                                                             \
    X(convolutionCreate, cudnnCreateConvolutionDescriptor, Object *)                                                   \
    X(convolutionSet, cudnnSetConvolutionNdDescriptor, Object, int, const int *, const int *, const int *, int, int)   \
    X(convolutionSetMath, cudnnSetConvolutionMathType, Object, int)                                                    \
    X(convolutionSetGroups, cudnnSetConvolutionGroupCount, Object, int)                                                \
    X(convolutionDestroy, cudnnDestroyConvolutionDescriptor, Object)                                                   \
    X(workspaceSize, cudnnGetConvolutionForwardWorkspaceSize, Object, Object, Object, Object, Object, int, size_t *)   \
    X(convolve, cudnnConvolutionForward, Object, const void *, Object, const void *, Object, const void *, Object,     \
      int, void *, size_t, const void *, Object, void *)                                                               \
    X(transposedWorkspaceSize, cudnnGetConvolutionBackwardDataWorkspaceSize, Object, Object, Object, Object, Object,   \
      int, size_t *)                                                                                                   \
    X(convolveTransposed, cudnnConvolutionBackwardData, Object, const void *, Object, const void *, Object,            \
      const void *, Object, int, void *, size_t, const void *, Object, void *)

} // namespace infini::cudnn
