#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/packed.h"

#include <infiniop/ops/dequantize_awq.h>

using namespace infini;

namespace {

struct DequantizeAWQ {
    static constexpr Signature kSignature{"dequantize_awq", output("out"), input("qweight"), input("scales"),
                                          input("zeros")};
    using Args = packed::Expansion::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &qweight, const Tensor &scales,
                           const Tensor &zeros) {
        return packed::planWordExpansion(device, packed::Packing::kAwq, out, qweight, scales, zeros);
    }

    static Args bind(void *out, const void *qweight, const void *scales, const void *zeros) {
        return {out, {qweight, scales, zeros}};
    }
};

} // namespace

infiniStatus_t infiniopCreateDequantizeAWQDescriptor(infiniopHandle_t handle,
                                                     infiniopDequantizeAWQDescriptor_t *desc_ptr,
                                                     infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t qweight,
                                                     infiniopTensorDescriptor_t scales,
                                                     infiniopTensorDescriptor_t zeros) {
    return create<DequantizeAWQ>(handle, desc_ptr, out, qweight, scales, zeros);
}

infiniStatus_t infiniopGetDequantizeAWQWorkspaceSize(infiniopDequantizeAWQDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDequantizeAWQ(infiniopDequantizeAWQDescriptor_t desc, void *workspace, size_t workspace_size,
                                     void *out, const void *qweight, const void *scales, const void *zeros,
                                     void *stream) {
    return execute<DequantizeAWQ>(desc, {workspace, workspace_size}, stream, out, qweight, scales, zeros);
}

infiniStatus_t infiniopDestroyDequantizeAWQDescriptor(infiniopDequantizeAWQDescriptor_t desc) { return destroy(desc); }

OPERATOR(DequantizeAWQ, DequantizeAWQ::kSignature);
