#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/expr.h"
#include "infiniop/index/histogram/histogram.h"

#include <infiniop/ops/histc.h>

#include <cmath>

using namespace infini;

namespace {

struct Histc {
    static constexpr Signature kSignature{"histc", output("y"), input("x")};
    struct Args {
        void *y;
        const void *x;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int64_t bins, double min_val,
                           double max_val) {
        requireDtype(NAMED(x), kFloats);
        requireDtype(NAMED(y), {kF32});
        requireRank(NAMED(x), 1, 1);
        REQUIRE(bins >= 1 && bins <= 1 << 30, kBadParam, "bins is {}; need 1 to 2^30", bins);
        REQUIRE(y.shape == Dims{bins}, kBadShape, "y is {}, but bins is {}", y.shape, bins);
        const double width =
            x.dtype == kF64 ? max_val - min_val : static_cast<float>(max_val) - static_cast<float>(min_val);
        REQUIRE(width > 0 && std::isfinite(width), kBadParam,
                "min_val is {} and max_val is {}; need a finite, positive distance in {}", min_val, max_val,
                computeTypeOf(x.dtype));

        const histogram::Problem problem{x.dtype, x.shape[0], x.strides[0], {min_val, max_val, static_cast<int>(bins)}};
        PlanBuilder<Args> plan(device);
        const Buffer counts = plan.temporary(kI64, {bins + 1});
        plan.add(planOn(device, problem), counts, plan.argument(plan.args.x, x));
        assign(plan.argument(plan.args.y, y), counts.slice(0, 0, bins));
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateHistcDescriptor(infiniopHandle_t handle, infiniopHistcDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, int64_t bins,
                                             double min_val, double max_val) {
    return create<Histc>(handle, desc_ptr, y, x, bins, min_val, max_val);
}

infiniStatus_t infiniopGetHistcWorkspaceSize(infiniopHistcDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopHistc(infiniopHistcDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, void *stream) {
    return execute<Histc>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyHistcDescriptor(infiniopHistcDescriptor_t desc) { return destroy(desc); }

OPERATOR(Histc, Histc::kSignature, .create = "bins min_val max_val");
