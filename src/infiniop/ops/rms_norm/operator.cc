#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/rms_norm.h>

using namespace infini;

namespace {

struct RmsNorm {
    static constexpr Signature kSignature{"rms_norm", output("y").orInPlace("x"), input("x"), input("w")};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &w, float epsilon) {
        requireDtype(NAMED(x), kFloats);
        requireRank(NAMED(x), 1);
        requireAlike(NAMED(x), {NAMED(y)});
        norm::requireRmsWeight(NAMED(w), NAMED(x));
        norm::requireEpsilon("epsilon", epsilon);
        return norm::plan(device, norm::Normalization(norm::Kind::kRmsNorm, y, x, epsilon).with(norm::kWeight, &w));
    }

    static Args bind(void *y, const void *x, const void *w) { return Args(y, x).with(norm::kWeight, w); }
};

} // namespace

infiniStatus_t infiniopCreateRMSNormDescriptor(infiniopHandle_t handle, infiniopRMSNormDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                               infiniopTensorDescriptor_t w, float epsilon) {
    return create<RmsNorm>(handle, desc_ptr, y, x, w, epsilon);
}

infiniStatus_t infiniopGetRMSNormWorkspaceSize(infiniopRMSNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopRMSNorm(infiniopRMSNormDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                               const void *x, const void *w, void *stream) {
    return execute<RmsNorm>(desc, {workspace, workspace_size}, stream, y, x, w);
}

infiniStatus_t infiniopDestroyRMSNormDescriptor(infiniopRMSNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(RMSNorm, RmsNorm::kSignature, .create = "epsilon");
