#include "infiniop/core/operator.h"
#include "infiniop/gemm/dense/gemm.h"

#include <infiniop/ops/gemm.h>

using namespace infini;

namespace {

struct Gemm {
    static constexpr Signature kSignature{"gemm", output("c"), input("a"), input("b")};
    using Args = gemm::Args;

    static Plan<Args> plan(const Device &device, const Tensor &c, const Tensor &a, const Tensor &b) {
        requireDtype(NAMED(c), kFloatsUpTo32);
        requireSameDtype(NAMED(c), {NAMED(a), NAMED(b)});
        for (const Named operand : {NAMED(c), NAMED(a), NAMED(b)}) requireRank(operand, 2, 3);
        const auto rows = [](const Tensor &matrix) { return matrix.shape.end()[-2]; };
        const auto columns = [](const Tensor &matrix) { return matrix.shape.back(); };
        const auto batches = [](const Tensor &matrix) { return matrix.rank() == 3 ? matrix.shape[0] : 1; };
        REQUIRE(rows(a) == rows(c) && columns(b) == columns(c) && columns(a) == rows(b), kBadShape,
                "a is {}, b is {} and c is {}; need [M, K], [K, N] and [M, N]", a.shape, b.shape, c.shape);
        for (const Named operand : {NAMED(a), NAMED(b)}) {
            REQUIRE(batches(*operand.tensor) == 1 || batches(*operand.tensor) == batches(c), kBadShape,
                    "{} is {} and c is {}; need the same batch count, or 1", operand.name, operand.tensor->shape,
                    c.shape);
        }
        return gemm::plan(device, c, a, b);
    }
};

} // namespace

infiniStatus_t infiniopCreateGemmDescriptor(infiniopHandle_t handle, infiniopGemmDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t c, infiniopTensorDescriptor_t a,
                                            infiniopTensorDescriptor_t b) {
    return create<Gemm>(handle, desc_ptr, c, a, b);
}

infiniStatus_t infiniopGetGemmWorkspaceSize(infiniopGemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopGemm(infiniopGemmDescriptor_t desc, void *workspace, size_t workspace_size, void *c,
                            const void *a, const void *b, float alpha, float beta, void *stream) {
    return execute<Gemm>(desc, {workspace, workspace_size}, stream, c, a, b, alpha, beta);
}

infiniStatus_t infiniopDestroyGemmDescriptor(infiniopGemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(Gemm, Gemm::kSignature, .run = "alpha beta");
