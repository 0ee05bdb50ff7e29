#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/expr.h"

#include <infiniop/ops/float_power.h>

using namespace infini;

namespace {

struct FloatPower {
    static constexpr Signature kSignature{"float_power", output("y").orInPlace(), input("x"),
                                          input("exponent").orAbsent()};
    struct Args {
        void *y;
        const void *x, *exponent;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor *exponent,
                           float scalar_exponent) {
        requireDtype(NAMED(y), kFloats);
        requireDtype(NAMED(x), kFloats);
        requireAlike(NAMED(x), {NAMED(exponent)});
        requireShape(NAMED(y), x.shape, NAMED(x));
        PlanBuilder<Args> plan(device);
        const Expr base = cast(plan.argument(plan.args.x, x), y.dtype == kF64 ? kF64 : computeTypeOf(x.dtype));
        const auto power = [&] {
            if (exponent != nullptr) return apply("float_power", {base, plan.argument(plan.args.exponent, *exponent)});
            if (scalar_exponent == 2) return base * base;
            if (scalar_exponent == 3) return base * base * base;
            return apply("float_power", {base, plan.scalar([=](const Args &) { return scalar_exponent; })});
        };
        assign(plan.argument(plan.args.y, y), power());
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateFloatPowerDescriptor(infiniopHandle_t handle, infiniopFloatPowerDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                  infiniopTensorDescriptor_t exponent, float scalar_exponent) {
    return create<FloatPower>(handle, desc_ptr, y, x, exponent, scalar_exponent);
}

infiniStatus_t infiniopGetFloatPowerWorkspaceSize(infiniopFloatPowerDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFloatPower(infiniopFloatPowerDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                  const void *x, const void *exponent, void *stream) {
    return execute<FloatPower>(desc, {workspace, workspace_size}, stream, y, x, exponent);
}

infiniStatus_t infiniopDestroyFloatPowerDescriptor(infiniopFloatPowerDescriptor_t desc) { return destroy(desc); }

OPERATOR(FloatPower, FloatPower::kSignature, .create = "scalar_exponent");
