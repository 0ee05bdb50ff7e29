#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/equal.h>

using namespace infini;

namespace {

struct Equal {
    static constexpr Signature kSignature = elementwise::signature("equal", "c", "a", "b");
    struct Args {
        void *c;
        const void *a, *b;
    };

    static Plan<Args> plan(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
        requireDtype(NAMED(c), {INFINI_DTYPE_BOOL, INFINI_DTYPE_U8, INFINI_DTYPE_I8});
        requireDtype(NAMED(a), kFloats | kIndexTypes);
        requireAlike(NAMED(a), {NAMED(b)});
        requireShape(NAMED(c), a.shape, NAMED(a));
        PlanBuilder<Args> plan(device);
        assign(plan.argument(plan.args.c, c).viewedAs(INFINI_DTYPE_BOOL),
               equal(plan.argument(plan.args.a, a), plan.argument(plan.args.b, b)));
        return plan.finish();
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

OPERATOR(Equal, Equal::kSignature);
