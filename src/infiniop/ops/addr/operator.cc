#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/expr.h"

#include <infiniop/ops/addr.h>

using namespace infini;

namespace {

struct Addr {
    static constexpr Signature kSignature{"addr", output("out").orInPlace("input"), input("input"), input("vec1"),
                                          input("vec2")};
    struct Args {
        void *out;
        const void *input, *vec1, *vec2;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor &input, const Tensor &vec1,
                           const Tensor &vec2, float beta, float alpha) {
        requireDtype(NAMED(out), kFloats);
        requireAlike(NAMED(out), {NAMED(input)});
        requireSameDtype(NAMED(out), {NAMED(vec1), NAMED(vec2)});
        for (const Named vector : {NAMED(vec1), NAMED(vec2)}) requireRank(vector, 1, 1);
        const Dims shape{vec1.shape[0], vec2.shape[0]};
        REQUIRE(out.shape == shape, kBadShape, "out is {}, but vec1 and vec2 need {}", out.shape, shape);

        PlanBuilder<Args> plan(device);
        const auto number = [&](double value) { return plan.scalar([value](const Args &) { return value; }); };
        const Expr outer =
            number(alpha) * plan.argument(plan.args.vec1, vec1).unsqueezed(1) * plan.argument(plan.args.vec2, vec2);
        assign(plan.argument(plan.args.out, out),
               beta == 0 ? outer : outer + number(beta) * plan.argument(plan.args.input, input));
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateAddrDescriptor(infiniopHandle_t handle, infiniopAddrDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t input,
                                            infiniopTensorDescriptor_t vec1, infiniopTensorDescriptor_t vec2,
                                            float beta, float alpha) {
    return create<Addr>(handle, desc_ptr, out, input, vec1, vec2, beta, alpha);
}

infiniStatus_t infiniopGetAddrWorkspaceSize(infiniopAddrDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAddr(infiniopAddrDescriptor_t desc, void *workspace, size_t workspace_size, void *out,
                            const void *input, const void *vec1, const void *vec2, void *stream) {
    return execute<Addr>(desc, {workspace, workspace_size}, stream, out, input, vec1, vec2);
}

infiniStatus_t infiniopDestroyAddrDescriptor(infiniopAddrDescriptor_t desc) { return destroy(desc); }

OPERATOR(Addr, Addr::kSignature, .create = "beta alpha");
