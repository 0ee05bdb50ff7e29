#include "infiniop/core/operator.h"
#include "infiniop/composite/linalg/lu/lu.h"
#include "infiniop/elementwise/copy/copy.h"

#include <infiniop/ops/logdet.h>

using namespace infini;

namespace {

struct Logdet {
    static constexpr Signature kSignature{"logdet", output("y"), input("x")};
    using Args = lu::Problem::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x) {
        constexpr int64_t kLargest = 1 << 18; // Its copy alone would take 256 GB.
        requireDtype(NAMED(x), {kF32, kF64});
        requireSameDtype(NAMED(x), {NAMED(y)});
        REQUIRE(x.rank() == 2 && x.shape[0] == x.shape[1] && x.shape[0] <= kLargest, kBadShape,
                "x is {}; need a square of at most {} rows", x.shape, kLargest);
        REQUIRE(y.rank() <= 1 && y.elements() == 1, kBadShape, "y is {}; need [] or [1]", y.shape);
        if (!x.empty()) return planOn(device, lu::Problem{x});
        return copy::planConstant(device, y, &Args::y, 0);
    }
};

} // namespace

infiniStatus_t infiniopCreateLogdetDescriptor(infiniopHandle_t handle, infiniopLogdetDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x) {
    return create<Logdet>(handle, desc_ptr, y, x);
}

infiniStatus_t infiniopGetLogdetWorkspaceSize(infiniopLogdetDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLogdet(infiniopLogdetDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              const void *x, void *stream) {
    return execute<Logdet>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyLogdetDescriptor(infiniopLogdetDescriptor_t desc) { return destroy(desc); }

OPERATOR(Logdet, Logdet::kSignature);
