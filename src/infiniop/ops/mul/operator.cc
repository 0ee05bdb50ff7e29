#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/mul.h>

using namespace infini;

namespace {

constexpr Signature kMul = elementwise::signature("mul", "c", "a", "b");
using Mul = elementwise::Operator<kMul>;

} // namespace

infiniStatus_t infiniopCreateMulDescriptor(infiniopHandle_t handle, infiniopMulDescriptor_t *desc_ptr,
                                           infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                           infiniopTensorDescriptor_t b) {
    return create<Mul>(handle, desc_ptr, c, a, b, kFloats | kIndexTypes);
}

infiniStatus_t infiniopGetMulWorkspaceSize(infiniopMulDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMul(infiniopMulDescriptor_t desc, void *workspace, size_t workspace_size, void *c, const void *a,
                           const void *b, void *stream) {
    return execute<Mul>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyMulDescriptor(infiniopMulDescriptor_t desc) { return destroy(desc); }

OPERATOR(Mul, Mul::kSignature);
