#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/channels.h"

#include <infiniop/ops/group_norm.h>

using namespace infini;

namespace {

struct GroupNorm {
    static constexpr Signature kSignature{"group_norm", output("y").orInPlace("x"), input("x"),
                                          input("weight").orAbsent(), input("bias").orAbsent()};
    using Args = channelnorm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor *weight,
                           const Tensor *bias, int64_t groups, double epsilon) {
        return channelnorm::planGroupNorm(device, {y, x, weight, bias, epsilon}, groups);
    }
};

} // namespace

infiniStatus_t infiniopCreateGroupNormDescriptor(infiniopHandle_t handle, infiniopGroupNormDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                 infiniopTensorDescriptor_t weight, infiniopTensorDescriptor_t bias,
                                                 int64_t groups, double epsilon) {
    return create<GroupNorm>(handle, desc_ptr, y, x, weight, bias, groups, epsilon);
}

infiniStatus_t infiniopGetGroupNormWorkspaceSize(infiniopGroupNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGroupNorm(infiniopGroupNormDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void *x, const void *weight, const void *bias, void *stream) {
    return execute<GroupNorm>(desc, {workspace, workspace_size}, stream, y, x, weight, bias);
}

infiniStatus_t infiniopDestroyGroupNormDescriptor(infiniopGroupNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(GroupNorm, GroupNorm::kSignature, .create = "groups epsilon");
