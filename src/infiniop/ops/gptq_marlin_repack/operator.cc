#include "infiniop/core/operator.h"
#include "infiniop/gemm/packed/marlin.h"

#include <infiniop/ops/gptq_marlin_repack.h>

using namespace infini;

namespace {

struct GptqMarlinRepack {
    static constexpr Signature kSignature{"gptq_marlin_repack", output("output"), input("input"),
                                          input("perm").orNull()};
    using Args = packed::Repacking::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor *perm,
                           int64_t num_bits, bool is_a_8bit) {
        return packed::planRepacking(device, output, input, perm, packed::Packing::kGptq, num_bits, is_a_8bit);
    }

    static Args bind(void *output, const void *input, const void *perm) {
        return {output, input, static_cast<const int *>(perm)};
    }
};

} // namespace

infiniStatus_t
infiniopCreateGptqMarlinRepackDescriptor(infiniopHandle_t handle, infiniopGptqMarlinRepackDescriptor_t *desc_ptr,
                                         infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                         infiniopTensorDescriptor_t perm, int64_t num_bits, bool is_a_8bit) {
    return create<GptqMarlinRepack>(handle, desc_ptr, output, input, perm, num_bits, is_a_8bit);
}

infiniStatus_t infiniopGetGptqMarlinRepackWorkspaceSize(infiniopGptqMarlinRepackDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGptqMarlinRepack(infiniopGptqMarlinRepackDescriptor_t desc, void *workspace,
                                        size_t workspace_size, void *output, const void *input, const void *perm,
                                        void *stream) {
    return execute<GptqMarlinRepack>(desc, {workspace, workspace_size}, stream, output, input, perm);
}

infiniStatus_t infiniopDestroyGptqMarlinRepackDescriptor(infiniopGptqMarlinRepackDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(GptqMarlinRepack, GptqMarlinRepack::kSignature, .create = "num_bits is_a_8bit");
