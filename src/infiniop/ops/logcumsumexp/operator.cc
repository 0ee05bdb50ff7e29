#include "infiniop/core/operator.h"
#include "infiniop/reduce/scan/scan.h"

#include <infiniop/ops/logcumsumexp.h>

using namespace infini;

namespace {

struct LogCumSumExp {
    static constexpr Signature kSignature{"logcumsumexp", output("y").orInPlace(), input("x")};
    using Args = scan::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int axis, int exclusive,
                           int reverse) {
        requireDtype(NAMED(x), kFloats);
        requireAlike(NAMED(x), {NAMED(y)});
        return scan::plan(
            device, {scan::Formula::kLogSumExp, resolveAxis("axis", axis, NAMED(x)), exclusive != 0, reverse != 0}, y,
            x);
    }
};

} // namespace

infiniStatus_t infiniopCreateLogCumSumExpDescriptor(infiniopHandle_t handle, infiniopLogCumSumExpDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                    int axis, int exclusive, int reverse) {
    return create<LogCumSumExp>(handle, desc_ptr, y, x, axis, exclusive, reverse);
}

infiniStatus_t infiniopGetLogCumSumExpWorkspaceSize(infiniopLogCumSumExpDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLogCumSumExp(infiniopLogCumSumExpDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *y, const void *x, void *stream) {
    return execute<LogCumSumExp>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyLogCumSumExpDescriptor(infiniopLogCumSumExpDescriptor_t desc) { return destroy(desc); }

OPERATOR(LogCumSumExp, LogCumSumExp::kSignature, .create = "axis exclusive reverse");
