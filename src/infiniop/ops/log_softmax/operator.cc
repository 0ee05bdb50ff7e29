#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/log_softmax.h>

using namespace infini;

namespace {

struct LogSoftmax {
    static constexpr Signature kSignature{"log_softmax", output("output").orInPlace(), input("input")};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, int dim) {
        return norm::planAlongAxis(device, norm::Kind::kLogSoftmax, NAMED(output), NAMED(input), "dim", dim);
    }
};

} // namespace

infiniStatus_t infiniopCreateLogSoftmaxDescriptor(infiniopHandle_t handle, infiniopLogSoftmaxDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                  int dim) {
    return create<LogSoftmax>(handle, desc_ptr, output, input, dim);
}

infiniStatus_t infiniopGetLogSoftmaxWorkspaceSize(infiniopLogSoftmaxDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLogSoftmax(infiniopLogSoftmaxDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *output, const void *input, void *stream) {
    return execute<LogSoftmax>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyLogSoftmaxDescriptor(infiniopLogSoftmaxDescriptor_t desc) { return destroy(desc); }

OPERATOR(LogSoftmax, LogSoftmax::kSignature, .create = "dim");
