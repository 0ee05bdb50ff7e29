#include "infiniop/core/operator.h"
#include "infiniop/composite/ffn/feed_forward.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/fused_ffn.h>

using namespace infini;

namespace {

struct FusedFfn {
    static constexpr Signature kSignature{"fused_ffn",          output("out").orInPlace("in", "residual"),
                                          input("in"),          input("residual").orAbsent(),
                                          input("norm_weight"), input("gate_up_weight"),
                                          input("down_weight")};
    using Args = FeedForward::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &in, const Tensor *residual,
                           const Tensor &norm_weight, const Tensor &gate_up_weight, const Tensor &down_weight,
                           float epsilon) {
        requireDtype(NAMED(in), kFloatsUpTo32);
        for (const Named operand : {NAMED(in), NAMED(gate_up_weight), NAMED(down_weight)}) requireRank(operand, 2, 2);
        requireAlike(NAMED(in), {NAMED(out), NAMED(residual)});
        norm::requireRmsWeight(NAMED(norm_weight), NAMED(in));
        norm::requireEpsilon("epsilon", epsilon);
        requireDtype(NAMED(gate_up_weight), {in.dtype, kF32});
        requireSameDtype(NAMED(gate_up_weight), {NAMED(down_weight)});

        const int64_t width = in.shape[1];
        const Tensor gateUp = gate_up_weight.shape[1] == width ? gate_up_weight.permuted({1, 0}) : gate_up_weight;
        REQUIRE(gateUp.shape[0] == width && gateUp.shape[1] % 2 == 0, kBadShape,
                "gate_up_weight is {0}, but in of shape {1} needs [2I, {2}] or [{2}, 2I]", gate_up_weight.shape,
                in.shape, width);
        const int64_t inner = gateUp.shape[1] / 2;
        const Tensor down = down_weight.shape == Dims{width, inner} ? down_weight.permuted({1, 0}) : down_weight;
        REQUIRE(down.shape == Dims({inner, width}), kBadShape,
                "down_weight is {0}, but gate_up_weight of shape {1} needs [{2}, {3}] or [{3}, {2}]", down_weight.shape,
                gate_up_weight.shape, width, inner);
        const bool isAnyTransposed = gate_up_weight.shape[1] != width || down_weight.shape[0] != width;
        REQUIRE(
            !isAnyTransposed || (inner != width && 2 * inner != width), kBadShape,
            "gate_up_weight is {} and down_weight is {}: one is transposed, and the other, being square, may be too; "
            "describe them as [2I, D] and [D, I], with any strides",
            gate_up_weight.shape, down_weight.shape);
        return planFeedForward(device, {out, in, residual, norm_weight, gateUp, down, epsilon});
    }
};

} // namespace

infiniStatus_t infiniopCreateFusedFFNDescriptor(infiniopHandle_t handle, infiniopFusedFFNDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t in,
                                                infiniopTensorDescriptor_t residual,
                                                infiniopTensorDescriptor_t norm_weight,
                                                infiniopTensorDescriptor_t gate_up_weight,
                                                infiniopTensorDescriptor_t down_weight, float epsilon) {
    return create<FusedFfn>(handle, desc_ptr, out, in, residual, norm_weight, gate_up_weight, down_weight, epsilon);
}

infiniStatus_t infiniopGetFusedFFNWorkspaceSize(infiniopFusedFFNDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFusedFFN(infiniopFusedFFNDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                                const void *in, const void *residual, const void *norm_weight,
                                const void *gate_up_weight, const void *down_weight, void *stream) {
    return execute<FusedFfn>(desc, {workspace, workspace_size}, stream, out, in, residual, norm_weight, gate_up_weight,
                             down_weight);
}

infiniStatus_t infiniopDestroyFusedFFNDescriptor(infiniopFusedFFNDescriptor_t desc) { return destroy(desc); }

OPERATOR(FusedFFN, FusedFfn::kSignature, .create = "epsilon");
