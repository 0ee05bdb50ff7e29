#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/asin.h>

using namespace infini;

namespace {

constexpr Signature kAsin = elementwise::signature("asin", "output", "input");
using Asin = elementwise::Operator<kAsin>;

} // namespace

infiniStatus_t infiniopCreateAsinDescriptor(infiniopHandle_t handle, infiniopAsinDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Asin>(handle, desc_ptr, output, input, kFloats);
}

infiniStatus_t infiniopGetAsinWorkspaceSize(infiniopAsinDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAsin(infiniopAsinDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, void *stream) {
    return execute<Asin>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyAsinDescriptor(infiniopAsinDescriptor_t desc) { return destroy(desc); }

OPERATOR(Asin, Asin::kSignature);
