#include "infiniop/core/operator.h"
#include "infiniop/elementwise/map/gate.h"

#include <infiniop/ops/silu_and_mul.h>

using namespace infini;

namespace {

struct SiluAndMul {
    static constexpr Signature kSignature{"silu_and_mul", output("output"), input("input")};
    using Args = GateArgs;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireRank(NAMED(input), 1);
        REQUIRE(input.shape.back() % 2 == 0, kBadShape, "input is {}; need an even last extent", input.shape);
        requireShape(NAMED(output), input.narrowed(-1, input.shape.back() / 2).shape, NAMED(input));
        return planSiluGate(device, output, input);
    }
};

} // namespace

infiniStatus_t infiniopCreateSiluAndMulDescriptor(infiniopHandle_t handle, infiniopSiluAndMulDescriptor_t *desc_ptr,
                                                  infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<SiluAndMul>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetSiluAndMulWorkspaceSize(infiniopSiluAndMulDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopSiluAndMul(infiniopSiluAndMulDescriptor_t desc, void *workspace, size_t workspace_size,
                                  void *output, const void *input, void *stream) {
    return execute<SiluAndMul>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroySiluAndMulDescriptor(infiniopSiluAndMulDescriptor_t desc) { return destroy(desc); }

OPERATOR(SiluAndMul, SiluAndMul::kSignature);
