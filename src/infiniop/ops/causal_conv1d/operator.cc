#include "infiniop/core/operator.h"
#include "infiniop/recurrent/recurrent.h"

#include <infiniop/ops/causal_conv1d.h>

using namespace infini;

namespace {

struct CausalConv1d {
    static constexpr Signature kSignature{"causal_conv1d",
                                          output("out"),
                                          input("conv_state").updatedWith("final_state_indices"),
                                          output("final_conv_state").orAbsent().orInPlace("conv_state"),
                                          input("qkv"),
                                          input("weight"),
                                          input("bias").orAbsent(),
                                          input("cu_seqlens").orAbsent(),
                                          input("initial_state_indices").orAbsent(),
                                          input("final_state_indices").orAbsent()};
    using Args = recurrent::ConvolutionArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &conv_state,
                           const Tensor *final_conv_state, const Tensor &qkv, const Tensor &weight, const Tensor *bias,
                           const Tensor *starts, const Tensor *reads, const Tensor *writes) {
        using namespace recurrent;
        requireDtype(NAMED(qkv), kFloatsUpTo32);
        for (const Named operand : {NAMED(qkv), NAMED(weight)}) requireRank(operand, 3, 3);
        requireAlike(NAMED(qkv), {NAMED(out)});
        requireDenseRows({NAMED(out), NAMED(qkv)});
        requireSameDtype(NAMED(qkv), {NAMED(weight), NAMED(bias)});
        const int channels = widthOf(NAMED(qkv), 2, 1 << 30);
        const int taps = widthOf(NAMED(weight), 2, Convolution::kMaxTaps);
        requireShape(NAMED(weight), Dims{channels, 1, std::max(taps, 2)}, NAMED(qkv));
        requireShape(NAMED(bias), Dims{channels}, NAMED(qkv));
        const Requests requests =
            requestsOf(device, {NAMED(qkv), NAMED(conv_state), NAMED(final_conv_state), starts, reads, writes},
                       Dims{channels, taps - 1});
        if (requests.count == 0 || channels == 0) return {};
        const Convolution convolution{requests,
                                      channels,
                                      taps,
                                      stridesOf(out),
                                      stridesOf(qkv),
                                      stateStridesOf(conv_state),
                                      stateStridesOf(final_conv_state != nullptr ? *final_conv_state : conv_state),
                                      {weight.strides[0], weight.strides[2]},
                                      bias != nullptr ? bias->strides[0] : 0};
        return writingToSlots(requests, planOn(device, ConvolutionProblem{convolution, qkv.dtype}));
    }

    static Args bind(void *out, const void *state, void *final, const void *qkv, const void *weight, const void *bias,
                     const void *starts, const void *reads, const void *writes) {
        return {out, state, final, qkv, weight, bias, {starts, reads, writes}};
    }
};

} // namespace

infiniStatus_t infiniopCreateCausalConv1dDescriptor(
    infiniopHandle_t handle, infiniopCausalConv1dDescriptor_t *desc_ptr, infiniopTensorDescriptor_t out,
    infiniopTensorDescriptor_t conv_state, infiniopTensorDescriptor_t final_conv_state, infiniopTensorDescriptor_t qkv,
    infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias, infiniopTensorDescriptor_t cu_seqlens,
    infiniopTensorDescriptor_t initial_state_indices, infiniopTensorDescriptor_t final_state_indices) {
    return create<CausalConv1d>(handle, desc_ptr, out, conv_state, final_conv_state, qkv, weight, bias, cu_seqlens,
                                initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopGetCausalConv1dWorkspaceSize(infiniopCausalConv1dDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCausalConv1d(infiniopCausalConv1dDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *out, void *conv_state, void *final_conv_state, const void *qkv,
                                    const void *weight, const void *bias, const void *cu_seqlens,
                                    const void *initial_state_indices, const void *final_state_indices, void *stream) {
    return execute<CausalConv1d>(desc, {workspace, workspace_size}, stream, out, conv_state, final_conv_state, qkv,
                                 weight, bias, cu_seqlens, initial_state_indices, final_state_indices);
}

infiniStatus_t infiniopDestroyCausalConv1dDescriptor(infiniopCausalConv1dDescriptor_t desc) { return destroy(desc); }

OPERATOR(CausalConv1d, CausalConv1d::kSignature);
