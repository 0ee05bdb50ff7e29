#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/chunk_gated_delta_rule.h>

using namespace infini;

namespace {

struct ChunkGatedDeltaRule {
    static constexpr Signature kSignature{"chunk_gated_delta_rule",
                                          output("out"),
                                          input("initial_state").updatedWith("final_state_indices"),
                                          output("final_state").orAbsent().orInPlace("initial_state"),
                                          input("q"),
                                          input("k"),
                                          input("v"),
                                          input("g"),
                                          input("beta"),
                                          input("cu_seqlens").orAbsent(),
                                          input("initial_state_indices").orAbsent(),
                                          input("final_state_indices").orAbsent()};
    using Args = recurrent::DeltaArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &initial_state,
                           const Tensor *final_state, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &g, const Tensor &beta, const Tensor *starts, const Tensor *reads,
                           const Tensor *writes, bool normalises, size_t chunk_size) {
        REQUIRE(chunk_size > 0, kBadParam, "chunk_size is 0");
        return recurrent::planDeltaOperator(device,
                                            {out, initial_state, final_state, NAMED(q), NAMED(k), NAMED(v), NAMED(g),
                                             NAMED(beta), starts, reads, writes},
                                            {{.rule = recurrent::Rule::kGated, .normalises = normalises}});
    }

    static Args bind(void *out, const void *initial, void *final, const void *q, const void *k, const void *v,
                     const void *g, const void *beta, const void *starts, const void *reads, const void *writes) {
        return {out, initial, final, q, k, v, g, beta, nullptr, nullptr, {starts, reads, writes}};
    }
};

} // namespace

infiniStatus_t infiniopCreateChunkGatedDeltaRuleDescriptor(
    infiniopHandle_t handle, infiniopChunkGatedDeltaRuleDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t cu_seqlens,
    infiniopTensorDescriptor_t initial_state_indices, infiniopTensorDescriptor_t final_state_indices,
    bool use_qk_l2norm, size_t chunk_size) {
    return create<ChunkGatedDeltaRule>(handle, desc_ptr, out, initial_state, final_state, q, k, v, g, beta, cu_seqlens,
                                       initial_state_indices, final_state_indices, use_qk_l2norm, chunk_size);
}

infiniStatus_t infiniopGetChunkGatedDeltaRuleWorkspaceSize(infiniopChunkGatedDeltaRuleDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopChunkGatedDeltaRule(infiniopChunkGatedDeltaRuleDescriptor_t desc, void *workspace,
                                           size_t workspace_size, void *out, void *initial_state, void *final_state,
                                           const void *q, const void *k, const void *v, const void *g, const void *beta,
                                           const void *cu_seqlens, const void *initial_state_indices,
                                           const void *final_state_indices, void *stream) {
    return execute<ChunkGatedDeltaRule>(desc, {workspace, workspace_size}, stream, out, initial_state, final_state, q,
                                        k, v, g, beta, cu_seqlens, initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopDestroyChunkGatedDeltaRuleDescriptor(infiniopChunkGatedDeltaRuleDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(ChunkGatedDeltaRule, ChunkGatedDeltaRule::kSignature, .create = "use_qk_l2norm chunk_size");
