#include "infiniop/core/operator.h"
#include "infiniop/reduce/norm/normalize.h"

#include <infiniop/ops/add_rms_norm.h>

using namespace infini;

namespace {

struct AddRmsNorm {
    // residual_out is required, but callers expect BAD_PARAM rather than NULL_POINTER without it.
    static constexpr Signature kSignature{"add_rms_norm",
                                          output("y").orInPlace("a", "b"),
                                          output("residual_out").orInPlace("a", "b").orAbsent(),
                                          input("a"),
                                          input("b"),
                                          input("weight")};
    using Args = norm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor *residual_out, const Tensor &a,
                           const Tensor &b, const Tensor &weight, float epsilon) {
        REQUIRE(residual_out != nullptr, kBadParam, "the descriptor of residual_out is NULL");
        requireDtype(NAMED(a), kFloats);
        requireRank(NAMED(a), 1);
        requireAlike(NAMED(a), {NAMED(b), NAMED(y), NAMED(residual_out)});
        norm::requireRmsWeight(NAMED(weight), NAMED(a));
        norm::requireEpsilon("epsilon", epsilon);
        return norm::plan(device, norm::Normalization(norm::Kind::kRmsNorm, y, a, epsilon)
                                      .with(norm::kAddend, &b)
                                      .with(norm::kSide, residual_out)
                                      .with(norm::kWeight, &weight));
    }

    static Args bind(void *y, void *residual_out, const void *a, const void *b, const void *weight) {
        return Args(y, a).with(norm::kAddend, b).with(norm::kSide, residual_out).with(norm::kWeight, weight);
    }
};

} // namespace

infiniStatus_t infiniopCreateAddRMSNormDescriptor(infiniopHandle_t handle, infiniopAddRMSNormDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t residual_out,
                                                  infiniopTensorDescriptor_t a, infiniopTensorDescriptor_t b,
                                                  infiniopTensorDescriptor_t weight, float epsilon) {
    return create<AddRmsNorm>(handle, desc_ptr, y, residual_out, a, b, weight, epsilon);
}

infiniStatus_t infiniopGetAddRMSNormWorkspaceSize(infiniopAddRMSNormDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAddRMSNorm(infiniopAddRMSNormDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                  void *residual_out, const void *a, const void *b, const void *weight, void *stream) {
    return execute<AddRmsNorm>(desc, {workspace, workspace_size}, stream, y, residual_out, a, b, weight);
}

infiniStatus_t infiniopDestroyAddRMSNormDescriptor(infiniopAddRMSNormDescriptor_t desc) { return destroy(desc); }

OPERATOR(AddRMSNorm, AddRmsNorm::kSignature, .create = "epsilon");
