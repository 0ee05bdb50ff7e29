#include "infiniop/core/operator.h"
#include "infiniop/core/views.h"
#include "infiniop/elementwise/expr/dtypes.h"
#include "infiniop/reduce/scan/integers.h"

#include <infiniop/ops/cumsum.h>

using namespace infini;

namespace {

struct CumSum {
    static constexpr Signature kSignature{"cumsum", output("y").orInPlace(), input("x")};
    using Args = scan::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int axis) {
        requireDtype(NAMED(x), kFloats | kExactTypes);
        const bool isFloat = kFloats.has(x.dtype);
        if (isFloat || y.dtype != kI64) requireSameDtype(NAMED(x), {NAMED(y)});
        requireShape(NAMED(y), x.shape, NAMED(x));
        axis = resolveAxis("axis", axis, NAMED(x));
        if (isFloat) return scan::plan(device, {scan::Formula::kSum, axis, false, false}, y, x);
        return scan::planIntegerSums(device, withAxisLast(y, axis), withAxisLast(x, axis));
    }
};

} // namespace

infiniStatus_t infiniopCreateCumSumDescriptor(infiniopHandle_t handle, infiniopCumSumDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, int axis) {
    return create<CumSum>(handle, desc_ptr, y, x, axis);
}

infiniStatus_t infiniopGetCumSumWorkspaceSize(infiniopCumSumDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCumSum(infiniopCumSumDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              const void *x, void *stream) {
    return execute<CumSum>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyCumSumDescriptor(infiniopCumSumDescriptor_t desc) { return destroy(desc); }

OPERATOR(CumSum, CumSum::kSignature, .create = "axis");
