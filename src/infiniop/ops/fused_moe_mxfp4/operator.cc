#include "infiniop/core/operator.h"
#include "infiniop/composite/moe/experts/experts.h"

#include <infiniop/ops/fused_moe_mxfp4.h>

using namespace infini;

namespace {

struct FusedMoeMxfp4 {
    static constexpr Signature kSignature{"fused_moe_mxfp4",         output("output"),         input("input"),
                                          input("selected_experts"), input("routing_weights"), input("w13_packed"),
                                          input("w13_scale"),        input("w2_packed"),       input("w2_scale")};
    using Args = experts::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input,
                           const Tensor &selected_experts, const Tensor &routing_weights, const Tensor &w13_packed,
                           const Tensor &w13_scale, const Tensor &w2_packed, const Tensor &w2_scale, int activation) {
        const packed::Activation kind = experts::activationOf(activation);
        REQUIRE(kind != packed::Activation::kSilu, kBadParam, "activation is SILU; need SWIGLU or SITUGLU");
        requireRank(NAMED(input), 2, 2);
        requireRank(NAMED(w2_packed), 3, 3);
        const int64_t count = w2_packed.shape[0];
        const int64_t inner = int64_t{2} * widthOf(NAMED(w2_packed), 2);
        packed::mxfp4Format(NAMED(w2_packed), NAMED(w2_scale), Dims{count, input.shape[1], inner}, NAMED(w2_packed));
        packed::mxfp4Format(NAMED(w13_packed), NAMED(w13_scale), Dims{count, 2 * inner, input.shape[1]}, NAMED(input));
        return experts::plan(device, {NAMED(output),
                                      NAMED(input),
                                      NAMED(selected_experts),
                                      NAMED(routing_weights),
                                      static_cast<size_t>(count),
                                      inner,
                                      kind,
                                      {.weights = NAMED(w13_packed), .scales = NAMED(w13_scale), .isMxfp4 = true},
                                      {.weights = NAMED(w2_packed), .scales = NAMED(w2_scale), .isMxfp4 = true}});
    }

    static Args bind(void *output, const void *input, const void *ids, const void *weights, const void *w13,
                     const void *w13_scale, const void *w2, const void *w2_scale) {
        return {output, input, ids, weights, {{w13, w13_scale}}, {{w2, w2_scale}}};
    }
};

} // namespace

infiniStatus_t
infiniopCreateFusedMoeMxfp4Descriptor(infiniopHandle_t handle, infiniopFusedMoeMxfp4Descriptor_t *desc_ptr,
                                      infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                      infiniopTensorDescriptor_t selected_experts,
                                      infiniopTensorDescriptor_t routing_weights, infiniopTensorDescriptor_t w13_packed,
                                      infiniopTensorDescriptor_t w13_scale, infiniopTensorDescriptor_t w2_packed,
                                      infiniopTensorDescriptor_t w2_scale, infiniopFusedMoeActivation_t activation) {
    return create<FusedMoeMxfp4>(handle, desc_ptr, output, input, selected_experts, routing_weights, w13_packed,
                                 w13_scale, w2_packed, w2_scale, static_cast<int>(activation));
}

infiniStatus_t infiniopGetFusedMoeMxfp4WorkspaceSize(infiniopFusedMoeMxfp4Descriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFusedMoeMxfp4(infiniopFusedMoeMxfp4Descriptor_t desc, void *workspace, size_t workspace_size,
                                     void *output, const void *input, const void *selected_experts,
                                     const void *routing_weights, const void *w13_packed, const void *w13_scale,
                                     const void *w2_packed, const void *w2_scale, void *stream) {
    return execute<FusedMoeMxfp4>(desc, {workspace, workspace_size}, stream, output, input, selected_experts,
                                  routing_weights, w13_packed, w13_scale, w2_packed, w2_scale);
}

infiniStatus_t infiniopDestroyFusedMoeMxfp4Descriptor(infiniopFusedMoeMxfp4Descriptor_t desc) { return destroy(desc); }

OPERATOR(FusedMoeMxfp4, FusedMoeMxfp4::kSignature, .create = "activation");
