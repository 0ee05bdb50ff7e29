#include "infiniop/core/operator.h"
#include "infiniop/gemm/dense/contract.h"

#include <infiniop/ops/inner.h>

using namespace infini;

namespace {

struct Inner {
    static constexpr Signature kSignature{"inner", output("out"), input("input"), input("other")};
    using Args = gemm::ContractionArgs;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &input, const Tensor &other) {
        requireDtype(NAMED(out), kFloats);
        requireSameDtype(NAMED(out), {NAMED(input), NAMED(other)});
        for (const Named operand : {NAMED(input), NAMED(other)}) requireRank(operand, 1);
        REQUIRE(input.shape.back() == other.shape.back(), kBadShape,
                "input is {} and other is {}; need one last extent", input.shape, other.shape);
        Dims shape(input.shape.begin(), input.shape.end() - 1);
        shape.insert(shape.end(), other.shape.begin(), other.shape.end() - 1);
        REQUIRE(out.shape == shape, kBadShape, "out is {}, but input {} and other {} need {}", out.shape, input.shape,
                other.shape, shape);
        return gemm::planContraction(
            device,
            {.c = {out, input.rank() - 1}, .a = {input, input.rank() - 1}, .b = {other, other.rank() - 1, true}});
    }
};

} // namespace

infiniStatus_t infiniopCreateInnerDescriptor(infiniopHandle_t handle, infiniopInnerDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t out_desc, infiniopTensorDescriptor_t input_desc,
                                             infiniopTensorDescriptor_t other_desc) {
    return create<Inner>(handle, desc_ptr, out_desc, input_desc, other_desc);
}

infiniStatus_t infiniopGetInnerWorkspaceSize(infiniopInnerDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopInner(infiniopInnerDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                             const void *input, const void *other, void *stream) {
    return execute<Inner>(desc, {workspace, workspace_size}, stream, out, input, other);
}

infiniStatus_t infiniopDestroyInnerDescriptor(infiniopInnerDescriptor_t desc) { return destroy(desc); }

OPERATOR(Inner, Inner::kSignature);
