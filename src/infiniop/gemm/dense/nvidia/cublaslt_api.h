// The part of cuBLASLt that we call. test/unit/vendor_declarations_test.cc holds it against cublasLt.h.
#pragma once

#include "common/nvidia/driver.h"

namespace infini::cublaslt {

// X(our name, value, the vendor's name)
#define INFINI_CUBLASLT_CONSTANTS(X)                                                                                   \
    X(kRealF32, 0, CUDA_R_32F)                                                                                         \
    X(kRealF64, 1, CUDA_R_64F)                                                                                         \
    X(kRealF16, 2, CUDA_R_16F)                                                                                         \
    X(kRealBF16, 14, CUDA_R_16BF)                                                                                      \
    X(kComputeF32, 68, CUBLAS_COMPUTE_32F)                                                                             \
    X(kComputeF64, 70, CUBLAS_COMPUTE_64F)                                                                             \
    X(kAsStored, 0, CUBLAS_OP_N)                                                                                       \
    X(kTransposed, 1, CUBLAS_OP_T)                                                                                     \
    X(kTransposeFirst, 3, CUBLASLT_MATMUL_DESC_TRANSA)                                                                 \
    X(kTransposeSecond, 4, CUBLASLT_MATMUL_DESC_TRANSB)                                                                \
    X(kEpilogue, 7, CUBLASLT_MATMUL_DESC_EPILOGUE)                                                                     \
    X(kBiasPointer, 8, CUBLASLT_MATMUL_DESC_BIAS_POINTER)                                                              \
    X(kAddBias, 4, CUBLASLT_EPILOGUE_BIAS)                                                                             \
    X(kBatchCount, 5, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT)                                                              \
    X(kBatchStride, 6, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)                                                    \
    X(kMaxWorkspaceBytes, 1, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)                                                 \
    X(kReductionSchemes, 3, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)                                                \
    X(kAlignmentOfFirst, 5, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES)                                                \
    X(kAlignmentOfSecond, 6, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES)                                               \
    X(kAlignmentOfAddend, 7, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES)                                               \
    X(kAlignmentOfResult, 8, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)                                               \
    X(kReduceInComputeType, 2, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE)

INFINI_CUBLASLT_CONSTANTS(INFINI_DECLARE_CONSTANT)

struct Algorithm {
    uint64_t data[8];
};

struct Operation {
    uint64_t data[32];
};

struct Heuristic {
    Algorithm algorithm;
    size_t workspaceBytes;
    int status;
    float waves;
    int reserved[4];
};

// The library's handle and its descriptors of operations, layouts and preferences.
using Object = void *;

#define INFINI_CUBLASLT_FUNCTIONS(X)                                                                                   \
    X(create, cublasLtCreate, Object *)                                                                                \
    X(operationInit, cublasLtMatmulDescInit_internal, Object, size_t, int, int)                                        \
    X(operationSet, cublasLtMatmulDescSetAttribute, Object, int, const void *, size_t)                                 \
    X(layoutCreate, cublasLtMatrixLayoutCreate, Object *, int, uint64_t, uint64_t, int64_t)                            \
    X(layoutSet, cublasLtMatrixLayoutSetAttribute, Object, int, const void *, size_t)                                  \
    X(layoutDestroy, cublasLtMatrixLayoutDestroy, Object)                                                              \
    X(preferenceCreate, cublasLtMatmulPreferenceCreate, Object *)                                                      \
    X(preferenceSet, cublasLtMatmulPreferenceSetAttribute, Object, int, const void *, size_t)                          \
    X(preferenceDestroy, cublasLtMatmulPreferenceDestroy, Object)                                                      \
    X(getHeuristic, cublasLtMatmulAlgoGetHeuristic, Object, Object, Object, Object, Object, Object, Object, int,       \
      Heuristic *, int *)                                                                                              \
    X(checkAlgorithm, cublasLtMatmulAlgoCheck, Object, Object, Object, Object, Object, Object, const Algorithm *,      \
      Heuristic *)                                                                                                     \
    X(matmul, cublasLtMatmul, Object, Object, const void *, const void *, Object, const void *, Object, const void *,  \
      const void *, Object, void *, Object, const Algorithm *, void *, size_t, cuda::Stream)

} // namespace infini::cublaslt
