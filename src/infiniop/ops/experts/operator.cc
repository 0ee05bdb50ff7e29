#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/gated.h"
#include "infiniop/core/options.h"

#include <infiniop/ops/experts.h>

using namespace infini;

namespace {

infiniopExpertsOptions_t validatedOptions(const infiniopExpertsOptions_t *given) {
    const infiniopExpertsOptions_t options = readOptions(given, "infiniopExpertsOptions_t");
    REQUIRE(options.activation >= 0 && options.activation <= INFINIOP_EXPERTS_CLAMPED_SWIGLU, kBadParam,
            "activation is {}; need SWIGLU, GEGLU, GEGLU_TANH or CLAMPED_SWIGLU", options.activation);
    return options;
}

struct Experts {
    static constexpr Signature kSignature{"experts",
                                          output("out"),
                                          input("input"),
                                          input("topk_ids"),
                                          input("topk_weights"),
                                          input("w1"),
                                          input("w2"),
                                          input("w1_scales").orAbsent(),
                                          input("w2_scales").orAbsent(),
                                          input("b1").orAbsent(),
                                          input("b2").orAbsent(),
                                          input("expert_map").orAbsent()};
    using Args = experts::GatedArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &input, const Tensor &topk_ids,
                           const Tensor &topk_weights, const Tensor &w1, const Tensor &w2, const Tensor *w1_scales,
                           const Tensor *w2_scales, const Tensor *b1, const Tensor *b2, const Tensor *expert_map,
                           const infiniopExpertsOptions_t *given) {
        const infiniopExpertsOptions_t options = validatedOptions(given);
        return experts::plan(
            device, experts::GatedLayer{
                        .out = NAMED(out),
                        .input = NAMED(input),
                        .ids = NAMED(topk_ids),
                        .weights = NAMED(topk_weights),
                        .map = NAMED(expert_map),
                        .up = {NAMED(w1), NAMED(w1_scales), NAMED(b1), scaled::layoutIfSet(options.w1_layout)},
                        .down = {NAMED(w2), NAMED(w2_scales), NAMED(b2), scaled::layoutIfSet(options.w2_layout)},
                        .activation = scaled::activationOf(scaled::Activation::kSwiglu + options.activation,
                                                           options.interleaved, options.alpha, options.limit)});
    }
};

} // namespace

infiniStatus_t infiniopCreateExpertsDescriptor(infiniopHandle_t handle, infiniopExpertsDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t input,
                                               infiniopTensorDescriptor_t topk_ids,
                                               infiniopTensorDescriptor_t topk_weights, infiniopTensorDescriptor_t w1,
                                               infiniopTensorDescriptor_t w2, infiniopTensorDescriptor_t w1_scales,
                                               infiniopTensorDescriptor_t w2_scales, infiniopTensorDescriptor_t b1,
                                               infiniopTensorDescriptor_t b2, infiniopTensorDescriptor_t expert_map,
                                               const infiniopExpertsOptions_t *options) {
    return create<Experts>(handle, desc_ptr, out, input, topk_ids, topk_weights, w1, w2, w1_scales, w2_scales, b1, b2,
                           expert_map, options);
}

infiniStatus_t infiniopGetExpertsWorkspaceSize(infiniopExpertsDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopExperts(infiniopExpertsDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                               const void *input, const void *topk_ids, const void *topk_weights, const void *w1,
                               const void *w2, const void *w1_scales, const void *w2_scales, const void *b1,
                               const void *b2, const void *expert_map, void *stream) {
    return execute<Experts>(desc, {workspace, workspace_size}, stream, out, input, topk_ids, topk_weights, w1, w2,
                            w1_scales, w2_scales, b1, b2, expert_map);
}

infiniStatus_t infiniopDestroyExpertsDescriptor(infiniopExpertsDescriptor_t desc) { return destroy(desc); }

OPERATOR(Experts, Experts::kSignature, .create = "options");
