#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/ldexp.h>

using namespace infini;

namespace {

struct Ldexp {
    static constexpr Signature kSignature = elementwise::signature("ldexp", "y", "x", "exp");
    struct Args {
        void *y;
        const void *x, *exp;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &exp) {
        requireDtype(NAMED(y), kFloats);
        requireSameDtype(NAMED(y), {NAMED(x)});
        requireDtype(NAMED(exp), kIndexTypes | DtypeSet{y.dtype});
        PlanBuilder<Args> plan(device);
        const Buffer factor = plan.argument(plan.args.x, broadcast(NAMED(x), NAMED(y)));
        const Buffer exponent = plan.argument(plan.args.exp, broadcast(NAMED(exp), NAMED(y)));
        assign(plan.argument(plan.args.y, y), apply("ldexp", {factor, exponent}));
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateLdexpDescriptor(infiniopHandle_t handle, infiniopLdexpDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                             infiniopTensorDescriptor_t exp) {
    return create<Ldexp>(handle, desc_ptr, y, x, exp);
}

infiniStatus_t infiniopGetLdexpWorkspaceSize(infiniopLdexpDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLdexp(infiniopLdexpDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, const void *exp, void *stream) {
    return execute<Ldexp>(desc, {workspace, workspace_size}, stream, y, x, exp);
}

infiniStatus_t infiniopDestroyLdexpDescriptor(infiniopLdexpDescriptor_t desc) { return destroy(desc); }

OPERATOR(Ldexp, Ldexp::kSignature);
