#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/hardswish.h>

using namespace infini;

namespace {

constexpr Signature kHardSwish = elementwise::signature("hardswish", "output", "input");
using HardSwish = elementwise::Operator<kHardSwish>;

} // namespace

infiniStatus_t infiniopCreateHardSwishDescriptor(infiniopHandle_t handle, infiniopHardSwishDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<HardSwish>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetHardSwishWorkspaceSize(infiniopHardSwishDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHardSwish(infiniopHardSwishDescriptor_t desc, void *workspace, size_t workspace_size,
                                 void *output, const void *input, void *stream) {
    return execute<HardSwish>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyHardSwishDescriptor(infiniopHardSwishDescriptor_t desc) { return destroy(desc); }

OPERATOR(HardSwish, HardSwish::kSignature);
