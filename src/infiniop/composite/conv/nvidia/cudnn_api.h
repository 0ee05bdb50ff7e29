// The part of cuDNN 9 that we call. test/unit/vendor_declarations_test.cc holds it against cudnn.h.
#pragma once

#include "common/nvidia/driver.h"

namespace infini::cudnn {

// X(our name, value, the vendor's name)
#define INFINI_CUDNN_CONSTANTS(X)                                                                                      \
    X(kDataF32, 0, CUDNN_DATA_FLOAT)                                                                                   \
    X(kDataF16, 2, CUDNN_DATA_HALF)                                                                                    \
    X(kDataBF16, 9, CUDNN_DATA_BFLOAT16)                                                                               \
    X(kCrossCorrelation, 1, CUDNN_CROSS_CORRELATION)                                                                   \
    X(kInstantHeuristics, 0, CUDNN_HEUR_MODE_INSTANT)                                                                  \
    X(kConvolution, 1, CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)                                                           \
    X(kEngine, 2, CUDNN_BACKEND_ENGINE_DESCRIPTOR)                                                                     \
    X(kEngineConfig, 3, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)                                                            \
    X(kHeuristics, 4, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)                                                             \
    X(kExecutionPlan, 5, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)                                                      \
    X(kForward, 10, CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR)                                            \
    X(kBackwardData, 12, CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR)                                 \
    X(kOperationGraph, 15, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)                                                    \
    X(kVariantPack, 16, CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)                                                         \
    X(kTensor, 17, CUDNN_BACKEND_TENSOR_DESCRIPTOR)                                                                    \
    X(kComputeType, 100, CUDNN_ATTR_CONVOLUTION_COMP_TYPE)                                                             \
    X(kMode, 101, CUDNN_ATTR_CONVOLUTION_CONV_MODE)                                                                    \
    X(kDilations, 102, CUDNN_ATTR_CONVOLUTION_DILATIONS)                                                               \
    X(kFilterStrides, 103, CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES)                                                      \
    X(kPaddingsAfter, 104, CUDNN_ATTR_CONVOLUTION_POST_PADDINGS)                                                       \
    X(kPaddingsBefore, 105, CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS)                                                       \
    X(kSpatialAxes, 106, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS)                                                          \
    X(kHeuristicsMode, 200, CUDNN_ATTR_ENGINEHEUR_MODE)                                                                \
    X(kHeuristicsGraph, 201, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)                                                    \
    X(kHeuristicsResults, 202, CUDNN_ATTR_ENGINEHEUR_RESULTS)                                                          \
    X(kConfigEngine, 300, CUDNN_ATTR_ENGINECFG_ENGINE)                                                                 \
    X(kPlanHandle, 400, CUDNN_ATTR_EXECUTION_PLAN_HANDLE)                                                              \
    X(kPlanConfig, 401, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)                                                       \
    X(kPlanWorkspace, 402, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE)                                                   \
    X(kForwardAlpha, 700, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA)                                              \
    X(kForwardBeta, 701, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA)                                                \
    X(kForwardConvolution, 702, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC)                                    \
    X(kForwardW, 703, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W)                                                      \
    X(kForwardX, 704, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X)                                                      \
    X(kForwardY, 705, CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y)                                                      \
    X(kBackwardAlpha, 706, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA)                                            \
    X(kBackwardBeta, 707, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA)                                              \
    X(kBackwardConvolution, 708, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC)                                  \
    X(kBackwardW, 709, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W)                                                    \
    X(kBackwardDx, 710, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX)                                                  \
    X(kBackwardDy, 711, CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY)                                                  \
    X(kGraphHandle, 800, CUDNN_ATTR_OPERATIONGRAPH_HANDLE)                                                             \
    X(kGraphOperations, 801, CUDNN_ATTR_OPERATIONGRAPH_OPS)                                                            \
    X(kTensorAlignment, 900, CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)                                                         \
    X(kTensorType, 901, CUDNN_ATTR_TENSOR_DATA_TYPE)                                                                   \
    X(kTensorShape, 902, CUDNN_ATTR_TENSOR_DIMENSIONS)                                                                 \
    X(kTensorStrides, 903, CUDNN_ATTR_TENSOR_STRIDES)                                                                  \
    X(kTensorId, 906, CUDNN_ATTR_TENSOR_UNIQUE_ID)                                                                     \
    X(kPackIds, 1000, CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS)                                                              \
    X(kPackPointers, 1001, CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS)                                                      \
    X(kPackWorkspace, 1003, CUDNN_ATTR_VARIANT_PACK_WORKSPACE)                                                         \
    X(kNumericalNotes, 1303, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE)                                                         \
    X(kBehaviourNotes, 1305, CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE)                                                          \
    X(kOfHandle, 0, CUDNN_TYPE_HANDLE)                                                                                 \
    X(kOfDataType, 1, CUDNN_TYPE_DATA_TYPE)                                                                            \
    X(kOfInt64, 3, CUDNN_TYPE_INT64)                                                                                   \
    X(kOfFloat, 4, CUDNN_TYPE_FLOAT)                                                                                   \
    X(kOfPointer, 6, CUDNN_TYPE_VOID_PTR)                                                                              \
    X(kOfConvolutionMode, 7, CUDNN_TYPE_CONVOLUTION_MODE)                                                              \
    X(kOfHeuristicsMode, 8, CUDNN_TYPE_HEUR_MODE)                                                                      \
    X(kOfNumericalNote, 11, CUDNN_TYPE_NUMERICAL_NOTE)                                                                 \
    X(kOfDescriptor, 15, CUDNN_TYPE_BACKEND_DESCRIPTOR)                                                                \
    X(kOfBehaviourNote, 19, CUDNN_TYPE_BEHAVIOR_NOTE)                                                                  \
    X(kUsesTensorCores, 0, CUDNN_NUMERICAL_NOTE_TENSOR_CORE)                                                           \
    X(kPropagatesNaN, 9, CUDNN_NUMERICAL_NOTE_STRICT_NAN_PROP)                                                         \
    X(kCompilesAtRunTime, 0, CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION)

INFINI_CUDNN_CONSTANTS(INFINI_DECLARE_CONSTANT)

// The library's handle, or a descriptor of its graph interface.
using Object = void *;

#define INFINI_CUDNN_FUNCTIONS(X)                                                                                      \
    X(create, cudnnCreate, Object *)                                                                                   \
    X(setStream, cudnnSetStream, Object, cuda::Stream)                                                                 \
    X(descriptorCreate, cudnnBackendCreateDescriptor, int, Object *)                                                   \
    X(descriptorSet, cudnnBackendSetAttribute, Object, int, int, int64_t, const void *)                                \
    X(descriptorGet, cudnnBackendGetAttribute, Object, int, int, int64_t, int64_t *, void *)                           \
    X(descriptorFinalize, cudnnBackendFinalize, Object)                                                                \
    X(descriptorDestroy, cudnnBackendDestroyDescriptor, Object)                                                        \
    X(execute, cudnnBackendExecute, Object, Object, Object)

} // namespace infini::cudnn
