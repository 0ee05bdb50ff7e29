#include "infiniop/core/operator.h"
#include "infiniop/index/scatter/scatter.h"

#include <infiniop/ops/index_copy.h>

using namespace infini;

namespace {

struct IndexCopy {
    static constexpr Signature kSignature{"index_copy", output("output").orInPlace("input"), input("input").orNull(),
                                          input("index"), input("source")};
    using Args = scattering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor *input, const Tensor &index,
                           const Tensor &source, int64_t dim) {
        return scattering::planSlices(device, output, input, index, source, dim, {scattering::Combine::kAssign});
    }
};

} // namespace

infiniStatus_t infiniopCreateIndexCopyDescriptor(infiniopHandle_t handle, infiniopIndexCopyDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                 int64_t dim, infiniopTensorDescriptor_t index,
                                                 infiniopTensorDescriptor_t source) {
    return create<IndexCopy>(handle, desc_ptr, output, input, index, source, dim);
}

infiniStatus_t infiniopGetIndexCopyWorkspaceSize(infiniopIndexCopyDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopIndexCopy(infiniopIndexCopyDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, const void *input, const void *index, const void *source, void *stream) {
    return execute<IndexCopy>(desc, {workspace, workspace_size}, stream, output, input, index, source);
}

infiniStatus_t infiniopDestroyIndexCopyDescriptor(infiniopIndexCopyDescriptor_t desc) { return destroy(desc); }

OPERATOR(IndexCopy, IndexCopy::kSignature, .create = "dim");
