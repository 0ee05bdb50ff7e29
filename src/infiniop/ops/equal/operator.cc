#include "infiniop/elementwise/expr/builtin.h"

#include <infiniop/ops/equal.h>

using namespace infini;

namespace {

struct Equal {
    static constexpr Signature kSignature = elementwise::signature("equal", "c", "a", "b");
    using Args = elementwise::Map::Args;

    static Plan<Args> plan(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
        requireDtype(NAMED(c), {INFINI_DTYPE_BOOL, INFINI_DTYPE_U8, INFINI_DTYPE_I8});
        requireDtype(NAMED(a), kFloats | kIndexTypes);
        requireAlike(NAMED(a), {NAMED(b)});
        requireShape(NAMED(c), a.shape, NAMED(a));
        const Tensor truths{INFINI_DTYPE_BOOL, c.shape, c.strides};
        return expr::planBuiltin(device, "c = a == b", {named("c", truths), NAMED(a), NAMED(b)});
    }
};

} // namespace

infiniStatus_t infiniopCreateEqualDescriptor(infiniopHandle_t handle, infiniopEqualDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                             infiniopTensorDescriptor_t b) {
    return create<Equal>(handle, desc_ptr, c, a, b);
}

infiniStatus_t infiniopGetEqualWorkspaceSize(infiniopEqualDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopEqual(infiniopEqualDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                             const void *a, const void *b, void *stream) {
    return execute<Equal>(desc, {workspace, workspace_size}, stream, c, a, b);
}

infiniStatus_t infiniopDestroyEqualDescriptor(infiniopEqualDescriptor_t desc) { return destroy(desc); }

#include "infiniop/core/introspection.h"
OPERATOR(Equal, Equal::kSignature);
