#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/marlin.h"

#include <infiniop/ops/awq_marlin_gemm.h>

using namespace infini;

namespace {

struct AwqMarlinGemm {
    static constexpr Signature kSignature{"awq_marlin_gemm",
                                          output("c"),
                                          input("a"),
                                          input("b"),
                                          input("b_bias").orNull(),
                                          input("b_scales"),
                                          ignored("a_scales"),
                                          ignored("global_scales"),
                                          input("b_zeros").orNull(),
                                          input("g_idx").orNull(),
                                          input("perm").orNull()};
    using Args = packed::MarlinArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &a, const Tensor &b,
                           const Tensor *b_bias, const Tensor &b_scales, const Tensor * /*a_scales*/,
                           const Tensor * /*global_scales*/, const Tensor *b_zeros, const Tensor *g_idx,
                           const Tensor *perm) {
        return packed::planMarlinGemm(device, {out, a, b, b_scales, b_bias, b_zeros, g_idx, perm});
    }
};

} // namespace

infiniStatus_t infiniopCreateAwqMarlinGemmDescriptor(
    infiniopHandle_t handle, infiniopAwqMarlinGemmDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_bias,
    infiniopTensorDescriptor_t b_scales, infiniopTensorDescriptor_t a_scales, infiniopTensorDescriptor_t global_scales,
    infiniopTensorDescriptor_t b_zeros, infiniopTensorDescriptor_t g_idx, infiniopTensorDescriptor_t perm) {
    return create<AwqMarlinGemm>(handle, desc_ptr, out, a, b, b_bias, b_scales, a_scales, global_scales, b_zeros, g_idx,
                                 perm);
}

infiniStatus_t infiniopGetAwqMarlinGemmWorkspaceSize(infiniopAwqMarlinGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAwqMarlinGemm(infiniopAwqMarlinGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                     void *c, const void *a, const void *b, void *b_bias, void *b_scales,
                                     void *a_scales, void *global_scales, void *b_zeros, void *g_idx, void *perm,
                                     int64_t b_q_type_id, bool is_k_full, bool /*use_atomic_add*/,
                                     bool /*use_fp32_reduce*/, bool is_zp_float, void *stream) {
    return execute<AwqMarlinGemm>(desc, {workspace, workspace_size}, stream, c, a, b, b_bias, b_scales, a_scales,
                                  global_scales, b_zeros, g_idx, perm, b_q_type_id, is_k_full, is_zp_float);
}

infiniStatus_t infiniopDestroyAwqMarlinGemmDescriptor(infiniopAwqMarlinGemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(AwqMarlinGemm, AwqMarlinGemm::kSignature,
         .run = "b_q_type_id is_k_full use_atomic_add use_fp32_reduce is_zp_float");
