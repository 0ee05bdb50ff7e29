#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/recurrent_gated_delta_rule.h>

using namespace infini;

namespace {

struct RecurrentGatedDeltaRule {
    static constexpr Signature kSignature{"recurrent_gated_delta_rule",
                                          output("out"),
                                          input("initial_state").updatedWith("final_state_indices"),
                                          output("final_state").orAbsent().orInPlace("initial_state"),
                                          input("q"),
                                          input("k"),
                                          input("v"),
                                          input("g"),
                                          input("beta"),
                                          input("initial_state_indices").orAbsent(),
                                          input("final_state_indices").orAbsent()};
    using Args = recurrent::DeltaArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &initial_state,
                           const Tensor *final_state, const Tensor &q, const Tensor &k, const Tensor &v,
                           const Tensor &g, const Tensor &beta, const Tensor *reads, const Tensor *writes,
                           bool normalises) {
        recurrent::DeltaProblem problem{{.rule = recurrent::Rule::kGated, .normalises = normalises}};
        problem.isDecoding = true;
        return recurrent::planDeltaOperator(device,
                                            {out, initial_state, final_state, NAMED(q), NAMED(k), NAMED(v), NAMED(g),
                                             NAMED(beta), nullptr, reads, writes},
                                            problem);
    }

    static Args bind(void *out, const void *initial, void *final, const void *q, const void *k, const void *v,
                     const void *g, const void *beta, const void *reads, const void *writes) {
        return {out, initial, final, q, k, v, g, beta, nullptr, nullptr, {nullptr, reads, writes}};
    }
};

} // namespace

infiniStatus_t infiniopCreateRecurrentGatedDeltaRuleDescriptor(
    infiniopHandle_t handle, infiniopRecurrentGatedDeltaRuleDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t initial_state, infiniopTensorDescriptor_t final_state, infiniopTensorDescriptor_t q,
    infiniopTensorDescriptor_t k, infiniopTensorDescriptor_t v, infiniopTensorDescriptor_t g,
    infiniopTensorDescriptor_t beta, infiniopTensorDescriptor_t initial_state_indices,
    infiniopTensorDescriptor_t final_state_indices, bool use_qk_l2norm) {
    return create<RecurrentGatedDeltaRule>(handle, desc_ptr, out, initial_state, final_state, q, k, v, g, beta,
                                           initial_state_indices, final_state_indices, use_qk_l2norm);
}

infiniStatus_t infiniopGetRecurrentGatedDeltaRuleWorkspaceSize(infiniopRecurrentGatedDeltaRuleDescriptor_t desc,
                                                               size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRecurrentGatedDeltaRule(infiniopRecurrentGatedDeltaRuleDescriptor_t desc, void *workspace,
                                               size_t workspace_size, void *out, void *initial_state, void *final_state,
                                               const void *q, const void *k, const void *v, const void *g,
                                               const void *beta, const void *initial_state_indices,
                                               const void *final_state_indices, void *stream) {
    return execute<RecurrentGatedDeltaRule>(desc, {workspace, workspace_size}, stream, out, initial_state, final_state,
                                            q, k, v, g, beta, initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopDestroyRecurrentGatedDeltaRuleDescriptor(infiniopRecurrentGatedDeltaRuleDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(RecurrentGatedDeltaRule, RecurrentGatedDeltaRule::kSignature, .create = "use_qk_l2norm");
