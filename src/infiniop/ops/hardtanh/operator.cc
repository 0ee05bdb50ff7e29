#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/hardtanh.h>

using namespace infini;

namespace {

constexpr Signature kHardTanh = elementwise::signature("hardtanh", "output", "input");
using HardTanh = elementwise::Operator<kHardTanh>;

} // namespace

infiniStatus_t infiniopCreateHardTanhDescriptor(infiniopHandle_t handle, infiniopHardTanhDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                                float min_val, float max_val) {
    return create<HardTanh>(handle, desc_ptr, output, input,
                            elementwise::Formula(elementwise::Numbers{min_val, max_val}, kFloats));
}

infiniStatus_t infiniopGetHardTanhWorkspaceSize(infiniopHardTanhDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHardTanh(infiniopHardTanhDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                                const void *input, void *stream) {
    return execute<HardTanh>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyHardTanhDescriptor(infiniopHardTanhDescriptor_t desc) { return destroy(desc); }

OPERATOR(HardTanh, HardTanh::kSignature, .create = "min_val max_val");
