#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/marlin.h"

#include <infiniop/ops/awq_marlin_repack.h>

using namespace infini;

namespace {

struct AwqMarlinRepack {
    static constexpr Signature kSignature{"awq_marlin_repack", output("output"), input("input")};
    using Args = packed::Repacking::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, int64_t num_bits,
                           bool is_a_8bit) {
        return packed::planRepacking(device, output, input, nullptr, packed::Packing::kAwq, num_bits, is_a_8bit);
    }
};

} // namespace

infiniStatus_t infiniopCreateAwqMarlinRepackDescriptor(infiniopHandle_t handle,
                                                       infiniopAwqMarlinRepackDescriptor_t *desc_ptr,
                                                       infiniopTensorDescriptor_t output,
                                                       infiniopTensorDescriptor_t input, int64_t num_bits,
                                                       bool is_a_8bit) {
    return create<AwqMarlinRepack>(handle, desc_ptr, output, input, num_bits, is_a_8bit);
}

infiniStatus_t infiniopGetAwqMarlinRepackWorkspaceSize(infiniopAwqMarlinRepackDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAwqMarlinRepack(infiniopAwqMarlinRepackDescriptor_t desc, void *workspace, size_t workspace_size,
                                       void *output, const void *input, void *stream) {
    return execute<AwqMarlinRepack>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyAwqMarlinRepackDescriptor(infiniopAwqMarlinRepackDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(AwqMarlinRepack, AwqMarlinRepack::kSignature, .create = "num_bits is_a_8bit");
