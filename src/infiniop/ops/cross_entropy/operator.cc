#include "infiniop/core/operator.h"
#include "infiniop/core/views.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/cross_entropy.h>

using namespace infini;

namespace {

struct CrossEntropy {
    static constexpr Signature kSignature{"cross_entropy", output("y"), input("x"), input("target")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &target) {
        requireDtype(NAMED(x), kFloats);
        requireDtype(NAMED(y), {x.dtype, computeTypeOf(x.dtype)});
        requireDtype(NAMED(target), kIndexTypes);
        requireRank(NAMED(x), 1);
        for (const Named &each : {NAMED(y), NAMED(target)}) requireShape(each, leadingExtents(x), NAMED(x));
        return reduction::plan(device, {{reduction::Unchanged{}, reduction::SoftmaxLoss{}},
                                        {x},
                                        reduction::Axes{1} << (x.rank() - 1),
                                        {y},
                                        &target,
                                        nullptr,
                                        {INFINIOP_IGNORE_INDEX, INFINIOP_IGNORE_INDEX}});
    }

    static Args bind(void *y, const void *x, const void *target) { return {y, {x}, target}; }
};

} // namespace

infiniStatus_t infiniopCreateCrossEntropyDescriptor(infiniopHandle_t handle, infiniopCrossEntropyDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t y_desc,
                                                    infiniopTensorDescriptor_t x_desc,
                                                    infiniopTensorDescriptor_t target_desc) {
    return create<CrossEntropy>(handle, desc_ptr, y_desc, x_desc, target_desc);
}

infiniStatus_t infiniopGetCrossEntropyWorkspaceSize(infiniopCrossEntropyDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCrossEntropy(infiniopCrossEntropyDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *y, const void *x, const void *target, void *stream) {
    return execute<CrossEntropy>(desc, {workspace, workspace_size}, stream, y, x, target);
}

infiniStatus_t infiniopDestroyCrossEntropyDescriptor(infiniopCrossEntropyDescriptor_t desc) { return destroy(desc); }

OPERATOR(CrossEntropy, CrossEntropy::kSignature);
