#include "infiniop/core/operator.h"
#include "infiniop/index/scatter/scatter.h"

#include <infiniop/ops/index_add.h>

using namespace infini;

namespace {

struct IndexAdd {
    static constexpr Signature kSignature{"index_add", output("output").orInPlace("input"), input("input").orNull(),
                                          input("index"), input("source")};
    using Args = scattering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor *input, const Tensor &index,
                           const Tensor &source, int64_t dim, float alpha) {
        return scattering::planSlices(device, output, input, index, source, dim, {scattering::Combine::kAdd, alpha});
    }
};

} // namespace

infiniStatus_t infiniopCreateIndexAddDescriptor(infiniopHandle_t handle, infiniopIndexAddDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                int64_t dim, infiniopTensorDescriptor_t index,
                                                infiniopTensorDescriptor_t source, float alpha) {
    return create<IndexAdd>(handle, desc_ptr, output, input, index, source, dim, alpha);
}

infiniStatus_t infiniopGetIndexAddWorkspaceSize(infiniopIndexAddDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopIndexAdd(infiniopIndexAddDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                                const void *input, const void *index, const void *source, void *stream) {
    return execute<IndexAdd>(desc, {workspace, workspace_size}, stream, output, input, index, source);
}

infiniStatus_t infiniopDestroyIndexAddDescriptor(infiniopIndexAddDescriptor_t desc) { return destroy(desc); }

OPERATOR(IndexAdd, IndexAdd::kSignature, .create = "dim alpha");
