#include "infiniop/core/operator.h"
#include "infiniop/core/builder.h"
#include "infiniop/gemm/linear/linear.h"

#include <infiniop/ops/packed_linear.h>

using namespace infini;

namespace {

struct PackedLinear {
    static constexpr Signature kSignature{"packed_linear", output("y"), input("x"), input("packed"),
                                          input("bias").orAbsent()};
    using Args = linear::Problem::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &packed,
                           const Tensor *bias, const infiniopPackedLayout_t *layout) {
        REQUIRE_NOT_NULL(layout);
        const linear::Layout weights = linear::imported(*layout);
        linear::requirePacked(packed, weights);
        requireDtype(NAMED(x), kFloatsUpTo32);
        requireSameDtype(NAMED(x), {NAMED(y), NAMED(bias)});
        requireRank(NAMED(x), 2, 2);
        REQUIRE(x.shape[1] == weights.sizeK, kBadShape, "x is {}, but the layer has {} inputs", x.shape, weights.sizeK);
        REQUIRE(y.shape == Dims({x.shape[0], weights.columns}), kBadShape,
                "y is {}, but x is {} and the layer has {} outputs", y.shape, x.shape, weights.columns);
        requireShape(NAMED(bias), Dims{weights.columns}, NAMED(y));
        if (y.empty()) return {};

        PlanBuilder<Args> steps(device);
        const Buffer output = steps.stageOutput(steps.argument(steps.args.y, y), y.hasDenseRows());
        const Buffer input = steps.stageInput(steps.argument(steps.args.x, x), x.hasDenseRows());
        const Buffer biases =
            bias != nullptr ? steps.stageInput(steps.argument(steps.args.bias, *bias), bias->isDense()) : Buffer{};
        const linear::Problem problem{weights,           x.dtype,          x.shape[0],
                                      output.strides[0], input.strides[0], bias != nullptr};
        const auto bind = [](const Args &args, void *stagedY, const void *stagedX, const void *stagedBias) {
            requireAligned("packed", args.packed, sizeof(int32_t));
            return Args{stagedY, stagedX, args.packed, stagedBias};
        };
        steps.add(planOn(device, problem), bind, output, input, biases);
        return steps.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreatePackedLinearDescriptor(infiniopHandle_t handle, infiniopPackedLinearDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                    infiniopTensorDescriptor_t packed, infiniopTensorDescriptor_t bias,
                                                    const infiniopPackedLayout_t *layout) {
    return create<PackedLinear>(handle, desc_ptr, y, x, packed, bias, layout);
}

infiniStatus_t infiniopGetPackedLinearWorkspaceSize(infiniopPackedLinearDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPackedLinear(infiniopPackedLinearDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *y, const void *x, const void *packed, const void *bias, void *stream) {
    return execute<PackedLinear>(desc, {workspace, workspace_size}, stream, y, x, packed, bias);
}

infiniStatus_t infiniopDestroyPackedLinearDescriptor(infiniopPackedLinearDescriptor_t desc) { return destroy(desc); }

OPERATOR(PackedLinear, PackedLinear::kSignature, .create = "layout");
