#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/channels.h"

#include <infiniop/ops/batch_norm.h>

using namespace infini;

namespace {

struct BatchNorm {
    static constexpr Signature kSignature{
        "batch_norm",  output("y").orInPlace("x"), input("x"), input("weight").orAbsent(), input("bias").orAbsent(),
        input("mean"), input("variance")};
    using Args = channelnorm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor *weight,
                           const Tensor *bias, const Tensor &mean, const Tensor &variance, double epsilon) {
        return channelnorm::planBatchNorm(device, {y, x, weight, bias, epsilon}, mean, variance);
    }
};

} // namespace

infiniStatus_t infiniopCreateBatchNormDescriptor(infiniopHandle_t handle, infiniopBatchNormDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                 infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias,
                                                 infiniopTensorDescriptor_t mean, infiniopTensorDescriptor_t variance,
                                                 double epsilon) {
    return create<BatchNorm>(handle, desc_ptr, y, x, weight, bias, mean, variance, epsilon);
}

infiniStatus_t infiniopGetBatchNormWorkspaceSize(infiniopBatchNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopBatchNorm(infiniopBatchNormDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void *x, const void *weight, const void *bias, const void *mean,
                                 const void *variance, void *stream) {
    return execute<BatchNorm>(desc, {workspace, workspace_size}, stream, y, x, weight, bias, mean, variance);
}

infiniStatus_t infiniopDestroyBatchNormDescriptor(infiniopBatchNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(BatchNorm, BatchNorm::kSignature, .create = "epsilon");
