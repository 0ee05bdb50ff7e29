#include "infiniop/core/operator.h"
#include "infiniop/gemm/dense/contract.h"

#include <infiniop/ops/addbmm.h>

using namespace infini;

namespace {

struct Addbmm {
    static constexpr Signature kSignature{"addbmm", output("out").orInPlace("input"), input("input"), input("batch1"),
                                          input("batch2")};
    using Args = gemm::ContractionArgs;

    static Args bind(void *out, const void *input, const void *batch1, const void *batch2) {
        return {out, batch1, batch2, input};
    }

    // One product, whose sum runs over the batches too.
    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &input, const Tensor &batch1,
                           const Tensor &batch2, float alpha, float beta) {
        requireDtype(NAMED(out), kFloats);
        requireAlike(NAMED(out), {NAMED(input)});
        requireSameDtype(NAMED(out), {NAMED(batch1), NAMED(batch2)});
        for (const Named batch : {NAMED(batch1), NAMED(batch2)}) requireRank(batch, 3, 3);
        const Dims shape{batch1.shape[1], batch2.shape[2]};
        REQUIRE(batch1.shape[0] == batch2.shape[0] && batch1.shape[2] == batch2.shape[1] && out.shape == shape,
                kBadShape, "batch1 is {}, batch2 is {} and out is {}; need [B, N, M], [B, M, P] and [N, P]",
                batch1.shape, batch2.shape, out.shape);
        return gemm::planContraction(device, {.c = {out},
                                              .a = {batch1.permuted({1, 0, 2})},
                                              .b = {batch2, 2},
                                              .alpha = alpha,
                                              .beta = beta,
                                              .addend = &input});
    }
};

} // namespace

infiniStatus_t infiniopCreateAddbmmDescriptor(infiniopHandle_t handle, infiniopAddbmmDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t out_desc,
                                              infiniopTensorDescriptor_t input_desc,
                                              infiniopTensorDescriptor_t batch1_desc,
                                              infiniopTensorDescriptor_t batch2_desc, float alpha, float beta) {
    return create<Addbmm>(handle, desc_ptr, out_desc, input_desc, batch1_desc, batch2_desc, alpha, beta);
}

infiniStatus_t infiniopGetAddbmmWorkspaceSize(infiniopAddbmmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAddbmm(infiniopAddbmmDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, const void *batch1, const void *batch2, void *stream) {
    return execute<Addbmm>(desc, {workspace, workspace_size}, stream, output, input, batch1, batch2);
}

infiniStatus_t infiniopDestroyAddbmmDescriptor(infiniopAddbmmDescriptor_t desc) { return destroy(desc); }

OPERATOR(Addbmm, Addbmm::kSignature, .create = "alpha beta", .run = "*output * * *");
