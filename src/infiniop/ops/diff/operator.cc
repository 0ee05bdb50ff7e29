#include "infiniop/core/operator.h"
#include "infiniop/core/builder.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/diff.h>

using namespace infini;

namespace {

struct Diff {
    static constexpr Signature kSignature{"diff", output("y"), input("x")};
    struct Args {
        void *y;
        const void *x;
    };

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int dim, int n) {
        requireDtype(NAMED(x), kFloats);
        requireSameDtype(NAMED(x), {NAMED(y)});
        requireRank(NAMED(x), 1);
        const int axis = resolveAxis("dim", dim, NAMED(x));
        REQUIRE(n >= 1, kBadParam, "n is {}; need 1 or more", n);
        REQUIRE(n < x.shape[axis], kBadShape, "x is {}; need more than n = {} elements on axis {}", x.shape, n, axis);
        requireShape(NAMED(y), x.narrowed(axis, x.shape[axis] - n).shape, NAMED(x));
        if (y.empty()) return {};

        PlanBuilder<Args> plan(device);
        // Results shrink, so two buffers can take turns.
        const std::array turns{plan.temporaryLike(x.narrowed(axis, x.shape[axis] - 1)),
                               plan.temporaryLike(x.narrowed(axis, x.shape[axis] - 2))};
        Buffer source = plan.argument(plan.args.x, x);
        for (int i = 0; i < n; ++i) {
            const Buffer earlier = source.slice(axis, 0, source.extent(axis) - 1);
            const Buffer later = source.slice(axis, 1, source.extent(axis) - 1);
            const Buffer result =
                i == n - 1 ? plan.argument(plan.args.y, y) : turns[i % 2].with(Tensor::dense(x.dtype, later.shape));
            plan.add(
                elementwise::planMap(device, "sub", std::array<const Tensor *, 3>{&result, &later, &earlier}),
                [](const Args &, void *to, const void *a, const void *b) {
                    return elementwise::Map::Args{to, {a, b}};
                },
                result, later, earlier);
            source = result;
        }
        return plan.finish();
    }
};

} // namespace

infiniStatus_t infiniopCreateDiffDescriptor(infiniopHandle_t handle, infiniopDiffDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x, int dim,
                                            int n) {
    return create<Diff>(handle, desc_ptr, y, x, dim, n);
}

infiniStatus_t infiniopGetDiffWorkspaceSize(infiniopDiffDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopDiff(infiniopDiffDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                            const void *x, void *stream) {
    return execute<Diff>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyDiffDescriptor(infiniopDiffDescriptor_t desc) { return destroy(desc); }

OPERATOR(Diff, Diff::kSignature, .create = "dim n");
