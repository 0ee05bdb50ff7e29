#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/kimi_delta_attention.h>

using namespace infini;

namespace {

struct KimiDeltaAttention {
    static constexpr Signature kSignature{"kimi_delta_attention",
                                          output("out"),
                                          input("initial_state").updatedWith("final_state_indices"),
                                          output("final_state").orAbsent().orInPlace("initial_state"),
                                          input("q"),
                                          input("k"),
                                          input("v"),
                                          input("g"),
                                          input("beta"),
                                          input("A_log"),
                                          input("dt_bias"),
                                          input("cu_seqlens").orAbsent(),
                                          input("initial_state_indices").orAbsent(),
                                          input("final_state_indices").orAbsent()};
    using Args = recurrent::DeltaArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &initial_state,
                           const Tensor *final_state, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &g, const Tensor &beta, const Tensor &A_log, const Tensor &dt_bias,
                           const Tensor *starts, const Tensor *reads, const Tensor *writes, float scale,
                           float lower_bound, bool normalises) {
        requireRank(NAMED(q), 4, 4);
        requireAlike(NAMED(q), {NAMED(v)});
        for (const Named operand : {NAMED(A_log), NAMED(dt_bias)}) requireDtype(operand, {kF32});
        requireShape(NAMED(A_log), Dims{q.shape[2]}, NAMED(q));
        requireShape(NAMED(dt_bias), Dims{q.shape[2], q.shape[3]}, NAMED(q));
        requireShape(NAMED(g), q.shape, NAMED(q));
        requireDenseRows({NAMED(g), NAMED(dt_bias)});
        return recurrent::planDeltaOperator(device,
                                            {out, initial_state, final_state, NAMED(q), NAMED(k), NAMED(v), NAMED(g),
                                             NAMED(beta), starts, reads, writes},
                                            {{.rule = recurrent::Rule::kKimi,
                                              .logStride = A_log.strides[0],
                                              .biasPitch = dt_bias.strides[0],
                                              .scale = scale,
                                              .lowerBound = lower_bound,
                                              .normalises = normalises}});
    }

    static Args bind(void *out, const void *initial, void *final, const void *q, const void *k, const void *v,
                     const void *g, const void *beta, const void *logs, const void *bias, const void *starts,
                     const void *reads, const void *writes) {
        return {out, initial, final, q, k, v, g, beta, logs, bias, {starts, reads, writes}};
    }
};

} // namespace

infiniStatus_t infiniopCreateKimiDeltaAttentionDescriptor(
    infiniopHandle_t handle, infiniopKimiDeltaAttentionDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t A_log, infiniopTensorDescriptor_t dt_bias,
    infiniopTensorDescriptor_t cu_seqlens, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices, float scale, float lower_bound, bool use_qk_l2norm) {
    return create<KimiDeltaAttention>(handle, desc_ptr, out, initial_state, final_state, q, k, v, g, beta, A_log,
                                      dt_bias, cu_seqlens, initial_state_indices, final_state_indices, scale,
                                      lower_bound, use_qk_l2norm);
}

infiniStatus_t infiniopGetKimiDeltaAttentionWorkspaceSize(infiniopKimiDeltaAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopKimiDeltaAttention(infiniopKimiDeltaAttentionDescriptor_t desc, void *workspace,
                                          size_t workspace_size, void *out, void *initial_state, void *final_state,
                                          const void *q, const void *k, const void *v, const void *g, const void *beta,
                                          const void *A_log, const void *dt_bias, const void *cu_seqlens,
                                          const void *initial_state_indices, const void *final_state_indices,
                                          void *stream) {
    return execute<KimiDeltaAttention>(desc, {workspace, workspace_size}, stream, out, initial_state, final_state, q, k,
                                       v, g, beta, A_log, dt_bias, cu_seqlens, initial_state_indices,
                                       final_state_indices);
}

infiniStatus_t infiniopDestroyKimiDeltaAttentionDescriptor(infiniopKimiDeltaAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(KimiDeltaAttention, KimiDeltaAttention::kSignature, .create = "scale lower_bound use_qk_l2norm");
