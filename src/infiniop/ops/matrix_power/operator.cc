#include "infiniop/core/operator.h"
#include "infiniop/composite/linalg/power.h"

#include <infiniop/ops/matrix_power.h>

using namespace infini;

namespace {

struct MatrixPower {
    static constexpr Signature kSignature{"matrix_power", output("y"), input("x")};
    using Args = gemm::PowerArgs;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int n) {
        requireDtype(NAMED(x), kFloats);
        requireAlike(NAMED(x), {NAMED(y)});
        REQUIRE(x.rank() == 2 && x.shape[0] == x.shape[1], kBadShape, "x is {}; need a square", x.shape);
        REQUIRE(n >= 0, kBadParam, "n is {}; need 0 or more", n);
        return gemm::planPower(device, y, x, n);
    }
};

} // namespace

infiniStatus_t infiniopCreateMatrixPowerDescriptor(infiniopHandle_t handle, infiniopMatrixPowerDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, int n) {
    return create<MatrixPower>(handle, desc_ptr, y, x, n);
}

infiniStatus_t infiniopGetMatrixPowerWorkspaceSize(infiniopMatrixPowerDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMatrixPower(infiniopMatrixPowerDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, void *stream) {
    return execute<MatrixPower>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyMatrixPowerDescriptor(infiniopMatrixPowerDescriptor_t desc) { return destroy(desc); }

OPERATOR(MatrixPower, MatrixPower::kSignature, .create = "n");
