#include "infiniop/core/operator.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/diff.h>

#include <variant>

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

        struct Pass {
            PlanFor<elementwise::Map> subtract;
            int64_t nextBytes; // From an element of its source to the following one.
            size_t offset;     // Of its result in the workspace, unless it is the last.
        };
        std::vector<Pass> passes;
        WorkspaceLayout layout;
        Tensor source = x;
        for (int i = 0; i < n; ++i) {
            const Tensor operand = source.narrowed(axis, source.shape[axis] - 1);
            const Tensor result = i == n - 1 ? y : Tensor::dense(x.dtype, operand.shape);
            // Results shrink, so two buffers can take turns.
            passes.push_back({elementwise::planMap(device, "sub", std::array{&result, &operand, &operand}),
                              source.strides[axis] * sizeOf(x.dtype),
                              i >= 2 ? passes[i - 2].offset : layout.reserve(i == n - 1 ? 0 : result.denseBytes())});
            source = result;
        }
        return {layout.size(), [passes](const Args &args, Context context) {
                    const void *from = args.x;
                    for (const Pass &pass : passes) {
                        void *to = &pass == &passes.back() ? args.y : context.from(pass.offset).workspace;
                        pass.subtract.run({to, {advance(from, pass.nextBytes), from}}, context);
                        from = to;
                    }
                }};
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

#include "infiniop/core/introspection.h"
OPERATOR(Diff, Diff::kSignature, .create = "dim n");
