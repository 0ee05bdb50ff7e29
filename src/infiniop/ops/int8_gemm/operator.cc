#include "infiniop/core/operator.h"
#include "infiniop/core/builder.h"
#include "infiniop/gemm/scaled/int8.h"

#include <infiniop/ops/int8_gemm.h>

using namespace infini;

namespace {

struct I8Gemm {
    static constexpr Signature kSignature{"int8_gemm",      output("out"),    input("bias").orNull(), input("x"),
                                          input("x_scale"), input("weights"), input("weights_scale")};
    using Args = packed::Args;

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor *bias, const Tensor &x,
                           const Tensor &x_scale, const Tensor &weights, const Tensor &weights_scale) {
        requireDtype(NAMED(out), kHalves);
        for (const Named codes : {NAMED(x), NAMED(weights)}) {
            requireDtype(codes, {INFINI_DTYPE_I8});
            requireRank(codes, 2, 2);
        }
        const int columns = widthOf(NAMED(weights), 1);
        REQUIRE(x.shape[1] < 1 << 17, kBadShape, "x is {}; sums of 2^17 products could overflow I32", x.shape);
        requireShape(NAMED(weights), Dims{x.shape[1], columns}, NAMED(x));
        requireShape(NAMED(out), Dims{x.shape[0], columns}, NAMED(x));
        for (const auto &[scale, count] :
             {std::pair{NAMED(x_scale), x.shape[0]}, std::pair{NAMED(weights_scale), int64_t{columns}}})
            requireTensor(scale, kF32, scale.tensor->rank() == 2 ? Dims{count, 1} : Dims{count}, NAMED(out));
        if (bias != nullptr) {
            requireSameDtype(NAMED(out), {NAMED(bias)});
            requireShape(NAMED(bias), bias->rank() == 2 ? out.shape : Dims{columns}, NAMED(out));
            REQUIRE(bias->empty() || (bias->hasDenseRows() && (bias->rank() == 1 || bias->strides[0] == 0)),
                    kBadStrides, "bias has the strides {}; need one dense row", bias->strides);
        }

        const auto planGemm = [&](const Tensor &codes) {
            return packed::plan(
                device, out, x,
                {{.format = {.packing = packed::Packing::kPlain,
                             .bits = 8,
                             .sizeK = static_cast<int>(x.shape[1]),
                             .columns = columns,
                             .columnStride = codes.strides[0]}}},
                [](const Device &on, const packed::Problem &gemm) { return planOn(on, scaled::Int8Problem{gemm}); });
        };
        const Tensor byColumns = weights.permuted({1, 0});
        if (byColumns.hasDenseRows()) return planGemm(byColumns);

        PlanBuilder<Args> plan(device);
        const Buffer codes = plan.stageInput(plan.argument(plan.args.weights.codes, byColumns), /*usable=*/false);
        const auto withCodes = [](Args args, const void *staged) {
            args.weights.codes = staged;
            return args;
        };
        plan.add(planGemm(codes), withCodes, codes);
        return plan.finish();
    }

    static Args bind(void *out, const void *bias, const void *x, const void *x_scale, const void *weights,
                     const void *weights_scale) {
        requireAligned("bias", bias, 2);
        return {
            out, x, {weights}, bias, static_cast<const float *>(x_scale), static_cast<const float *>(weights_scale)};
    }
};

} // namespace

infiniStatus_t infiniopCreateI8GemmDescriptor(infiniopHandle_t handle, infiniopI8GemmDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t bias,
                                              infiniopTensorDescriptor_t x, infiniopTensorDescriptor_t x_scale,
                                              infiniopTensorDescriptor_t weights,
                                              infiniopTensorDescriptor_t weights_scale) {
    return create<I8Gemm>(handle, desc_ptr, out, bias, x, x_scale, weights, weights_scale);
}

infiniStatus_t infiniopGetI8GemmWorkspaceSize(infiniopI8GemmDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopI8Gemm(infiniopI8GemmDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                              const void *bias, const void *x, const void *x_scale, const void *weights,
                              const void *weights_scale, void *stream) {
    return execute<I8Gemm>(desc, {workspace, workspace_size}, stream, out, bias, x, x_scale, weights, weights_scale);
}

infiniStatus_t infiniopDestroyI8GemmDescriptor(infiniopI8GemmDescriptor_t desc) { return destroy(desc); }

OPERATOR(I8Gemm, I8Gemm::kSignature);
