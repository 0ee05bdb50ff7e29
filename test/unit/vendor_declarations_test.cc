// Holds our declarations of the vendor's interfaces against the vendor's headers. Built only where those are present.
#include "infiniccl/nvidia/nccl_api.h"
#include "infiniop/composite/conv/nvidia/cudnn_api.h"
#include "infiniop/devices/nvidia/nvrtc.h"
#include "infiniop/gemm/dense/nvidia/cublaslt_api.h"

#define CUDA_ENABLE_DEPRECATED
#include <cublasLt.h>
#include <cuda.h>
#include <gtest/gtest.h>
#include <nvrtc.h>

#if __has_include(<cudnn_graph.h>) // New in version 9.
#include <cudnn.h>
#endif
#if __has_include(<nccl.h>)
#include <nccl.h>
#endif

namespace infini {
namespace {

// What the calling convention sees of a type. Enumerations pass as int, and opaque pointers as any pointer.
template <class T> std::string shapeOf() {
    using Pointee = std::remove_cv_t<std::remove_pointer_t<T>>;
    if constexpr (!std::is_pointer_v<T>) {
        return (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
    } else if constexpr (std::is_scalar_v<Pointee>) {
        return "*" + shapeOf<Pointee>();
    } else {
        return "*";
    }
}

template <class Result, class... Parameters> std::string shapeOfFunction(Result (* /*function*/)(Parameters...)) {
    return (shapeOf<Result>() + ... + (" " + shapeOf<Parameters>()));
}

#define EXPECT_SAME_FUNCTION(name, symbol, ...)                                                                        \
    EXPECT_EQ(shapeOfFunction(static_cast<int (*)(__VA_ARGS__)>(nullptr)), shapeOfFunction(decltype(&symbol){}))       \
        << #symbol;
#define EXPECT_SAME_CONSTANT(name, value, vendorName) EXPECT_EQ(name, static_cast<int>(vendorName)) << #vendorName;

TEST(VendorDeclarations, Driver) {
    using namespace cuda;
    INFINI_CUDA_FUNCTIONS(EXPECT_SAME_FUNCTION)
    INFINI_CUDA_RECENT_FUNCTIONS(EXPECT_SAME_FUNCTION)
    INFINI_CUDA_CONSTANTS(EXPECT_SAME_CONSTANT)
    EXPECT_EQ(sizeof(LaunchAttribute), sizeof(CUlaunchAttribute));
    EXPECT_EQ(offsetof(LaunchAttribute, value), offsetof(CUlaunchAttribute, value));
    EXPECT_EQ(sizeof(LaunchConfig), sizeof(CUlaunchConfig));
    EXPECT_EQ(offsetof(LaunchConfig, sharedBytes), offsetof(CUlaunchConfig, sharedMemBytes));
    EXPECT_EQ(offsetof(LaunchConfig, stream), offsetof(CUlaunchConfig, hStream));
    EXPECT_EQ(offsetof(LaunchConfig, attributeCount), offsetof(CUlaunchConfig, numAttrs));
}

TEST(VendorDeclarations, Nvrtc) {
    using namespace nvidia;
    INFINI_NVRTC_FUNCTIONS(EXPECT_SAME_FUNCTION)
}

TEST(VendorDeclarations, CublasLt) {
    using namespace cublaslt;
    INFINI_CUBLASLT_FUNCTIONS(EXPECT_SAME_FUNCTION)
    INFINI_CUBLASLT_CONSTANTS(EXPECT_SAME_CONSTANT)
    EXPECT_EQ(sizeof(Operation), sizeof(cublasLtMatmulDescOpaque_t));
    EXPECT_EQ(sizeof(Heuristic), sizeof(cublasLtMatmulHeuristicResult_t));
    EXPECT_EQ(offsetof(Heuristic, workspaceBytes), offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
}

#ifdef NCCL_MAJOR
TEST(VendorDeclarations, Nccl) {
    using namespace nccl;
    INFINI_NCCL_FUNCTIONS(EXPECT_SAME_FUNCTION)
    INFINI_NCCL_CONSTANTS(EXPECT_SAME_CONSTANT)
}
#endif

#ifdef CUDNN_MAJOR
TEST(VendorDeclarations, Cudnn) {
    using namespace cudnn;
    INFINI_CUDNN_FUNCTIONS(EXPECT_SAME_FUNCTION)
    INFINI_CUDNN_CONSTANTS(EXPECT_SAME_CONSTANT)
}
#endif

} // namespace
} // namespace infini
