#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/marlin.h"

#include <infiniop/ops/gptq_marlin_gemm.h>

using namespace infini;

namespace {

struct GptqMarlinGemm {
    static constexpr Signature kSignature{"gptq_marlin_gemm",
                                          output("out"),
                                          input("a"),
                                          input("b"),
                                          input("b_scales"),
                                          ignored("global_scales"),
                                          input("b_zeros").orNull(),
                                          input("g_idx").orNull(),
                                          input("perm").orNull()};
    using Args = packed::MarlinArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &a, const Tensor &b,
                           const Tensor &b_scales, const Tensor * /*global_scales*/, const Tensor *b_zeros,
                           const Tensor *g_idx, const Tensor *perm) {
        return packed::planMarlinGemm(device, {out, a, b, b_scales, nullptr, b_zeros, g_idx, perm});
    }

    static Args bind(void *out, const void *a, const void *b, const void *b_scales, const void *global_scales,
                     const void *b_zeros, const void *g_idx, const void *perm, int64_t type, bool isKFull,
                     bool hasFloatZeros) {
        return {out,     a,     b,    nullptr, b_scales, nullptr,      global_scales,
                b_zeros, g_idx, perm, type,    isKFull,  hasFloatZeros};
    }
};

} // namespace

infiniStatus_t
infiniopCreateGptqMarlinGemmDescriptor(infiniopHandle_t handle, infiniopGptqMarlinGemmDescriptor_t *desc_ptr,
                                       infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t a,
                                       infiniopTensorDescriptor_t b, infiniopTensorDescriptor_t b_scales,
                                       infiniopTensorDescriptor_t global_scales, infiniopTensorDescriptor_t b_zeros,
                                       infiniopTensorDescriptor_t g_idx, infiniopTensorDescriptor_t perm) {
    return create<GptqMarlinGemm>(handle, desc_ptr, out, a, b, b_scales, global_scales, b_zeros, g_idx, perm);
}

infiniStatus_t infiniopGetGptqMarlinGemmWorkspaceSize(infiniopGptqMarlinGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGptqMarlinGemm(infiniopGptqMarlinGemmDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, const void *a, const void *b, void *b_scales, void *global_scales,
                                      void *b_zeros, void *g_idx, void *perm, int64_t b_q_type_id, bool is_k_full,
                                      bool /*use_atomic_add*/, bool /*use_fp32_reduce*/, bool is_zp_float,
                                      void *stream) {
    return execute<GptqMarlinGemm>(desc, {workspace, workspace_size}, stream, out, a, b, b_scales, global_scales,
                                   b_zeros, g_idx, perm, b_q_type_id, is_k_full, is_zp_float);
}

infiniStatus_t infiniopDestroyGptqMarlinGemmDescriptor(infiniopGptqMarlinGemmDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(GptqMarlinGemm, GptqMarlinGemm::kSignature,
         .run = "b_q_type_id is_k_full use_atomic_add use_fp32_reduce is_zp_float");
