#include "infiniop/core/operator.h"
#include "infiniop/elementwise/check/check.h"
#include "infiniop/gemm/packed/packed.h"

#include <infiniop/ops/dequantize_gptq.h>

using namespace infini;

namespace {

struct DequantizeGPTQ {
    static constexpr Signature kSignature{"dequantize_gptq", output("out"),  input("qweight"),
                                          input("scales"),   input("zeros"), input("g_idx").orNull()};
    using Args = packed::Expansion::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &qweight, const Tensor &scales,
                           const Tensor &zeros, const Tensor *g_idx) {
        REQUIRE(g_idx != nullptr, kNullPointer, "the descriptor of g_idx is NULL");
        requireRank(NAMED(out), 2, 2);
        requireTensor(NAMED(g_idx), kI32, {out.shape[0]}, NAMED(out));
        const auto expand = packed::planWordExpansion(device, packed::Packing::kGptq, out, qweight, scales, zeros);
        const auto check = indices::planCheck(device, indexRange(device, "g_idx", 0, scales.shape[0] - 1),
                                              indices::kInt32, out.shape[0]);
        const int64_t groups = out.empty() ? 1 : scales.shape[0];
        return {std::max(check.workspace, expand.workspace), [=](const Args &args, Context context) {
                    REQUIRE(groups == 1 || args.weights.groups != nullptr, kNullPointer,
                            "g_idx is NULL, but there are {} groups", groups);
                    check.run(args.weights.groups, context);
                    expand.run(args, context);
                }};
    }

    static Args bind(void *out, const void *qweight, const void *scales, const void *zeros, const void *g_idx) {
        return {out, {qweight, scales, zeros, static_cast<const int *>(g_idx)}};
    }
};

} // namespace

infiniStatus_t
infiniopCreateDequantizeGPTQDescriptor(infiniopHandle_t handle, infiniopDequantizeGPTQDescriptor_t *desc_ptr,
                                       infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t qweight,
                                       infiniopTensorDescriptor_t scales, infiniopTensorDescriptor_t zeros,
                                       infiniopTensorDescriptor_t g_idx) {
    return create<DequantizeGPTQ>(handle, desc_ptr, out, qweight, scales, zeros, g_idx);
}

infiniStatus_t infiniopGetDequantizeGPTQWorkspaceSize(infiniopDequantizeGPTQDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDequantizeGPTQ(infiniopDequantizeGPTQDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, const void *qweight, const void *scales, const void *zeros,
                                      const void *g_idx, void *stream) {
    return execute<DequantizeGPTQ>(desc, {workspace, workspace_size}, stream, out, qweight, scales, zeros, g_idx);
}

infiniStatus_t infiniopDestroyDequantizeGPTQDescriptor(infiniopDequantizeGPTQDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(DequantizeGPTQ, DequantizeGPTQ::kSignature);
