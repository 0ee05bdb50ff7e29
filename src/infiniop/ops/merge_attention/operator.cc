#include "infiniop/core/operator.h"
#include "infiniop/elementwise/expr/expr.h"

#include <infiniop/ops/merge_attention.h>

#include <limits>

using namespace infini;

namespace {

struct MergeAttention {
    static constexpr Signature kSignature{"merge_attention",
                                          output("out").orInPlace("out_a", "out_b"),
                                          output("lse").orAbsent().orInPlace("lse_a", "lse_b"),
                                          input("out_a"),
                                          input("lse_a"),
                                          input("out_b"),
                                          input("lse_b")};
    struct Args {
        void *out, *lse;
        const void *outA, *lseA, *outB, *lseB;
    };

    static Plan<Args> plan(const Device &device, const Tensor &out, const Tensor *lse, const Tensor &out_a,
                           const Tensor &lse_a, const Tensor &out_b, const Tensor &lse_b) {
        requireDtype(NAMED(out_a), kFloatsUpTo32);
        requireRank(NAMED(out_a), 1);
        requireAlike(NAMED(out_a), {NAMED(out), NAMED(out_b)});
        requireDtype(NAMED(lse_a), {kF32});
        requireShape(NAMED(lse_a), DimsView(out_a.shape).first(out_a.rank() - 1), NAMED(out_a));
        requireAlike(NAMED(lse_a), {NAMED(lse), NAMED(lse_b)});

        PlanBuilder<Args> steps(device);
        const Buffer a = steps.argument(steps.args.lseA, lse_a).unsqueezed(-1);
        const Buffer b = steps.argument(steps.args.lseB, lse_b).unsqueezed(-1);
        const auto share = [](const Buffer &rows, const Buffer &own, const Buffer &other) {
            return where(equal(own, -std::numeric_limits<double>::infinity()), 0, math::sigmoid(own - other) * rows);
        };
        assign(steps.argument(steps.args.out, out), share(steps.argument(steps.args.outA, out_a), a, b) +
                                                        share(steps.argument(steps.args.outB, out_b), b, a));
        // In a later step, since it may replace what a whole row has to read.
        if (lse != nullptr) assign(steps.argument(steps.args.lse, *lse).unsqueezed(-1), apply("logaddexp", {a, b}));
        return steps.finish();
    }
};

} // namespace

infiniStatus_t
infiniopCreateMergeAttentionDescriptor(infiniopHandle_t handle, infiniopMergeAttentionDescriptor_t *desc_ptr,
                                       infiniopTensorDescriptor_t out, infiniopTensorDescriptor_t lse,
                                       infiniopTensorDescriptor_t out_a, infiniopTensorDescriptor_t lse_a,
                                       infiniopTensorDescriptor_t out_b, infiniopTensorDescriptor_t lse_b) {
    return create<MergeAttention>(handle, desc_ptr, out, lse, out_a, lse_a, out_b, lse_b);
}

infiniStatus_t infiniopGetMergeAttentionWorkspaceSize(infiniopMergeAttentionDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMergeAttention(infiniopMergeAttentionDescriptor_t desc, void *workspace, size_t workspace_size,
                                      void *out, void *lse, const void *out_a, const void *lse_a, const void *out_b,
                                      const void *lse_b, void *stream) {
    return execute<MergeAttention>(desc, {workspace, workspace_size}, stream, out, lse, out_a, lse_a, out_b, lse_b);
}

infiniStatus_t infiniopDestroyMergeAttentionDescriptor(infiniopMergeAttentionDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(MergeAttention, MergeAttention::kSignature);
