#include "infiniop/core/operator.h"
#include "infiniop/index/scatter/scatter.h"

#include <infiniop/ops/scatter.h>

using namespace infini;

namespace {

struct Scatter {
    static constexpr Signature kSignature{"scatter", output("output").orInPlace("input"), input("input"),
                                          input("indices"), input("updates")};
    using Args = scattering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &indices,
                           const Tensor &updates, int axis, int reduction) {
        REQUIRE(reduction >= 0 && reduction <= 2, kBadParam,
                "reduction is {}; need 0 (assign), 1 (add) or 2 (multiply)", reduction);
        requireDtype(NAMED(input), kFloats);
        requireAlike(NAMED(input), {NAMED(output)});
        requireSameDtype(NAMED(input), {NAMED(updates)});
        requireDtype(NAMED(indices), kIndexTypes);
        requireRank(NAMED(indices), input.rank(), input.rank());
        requireShape(NAMED(updates), indices.shape, NAMED(indices));
        axis = resolveAxis("axis", axis, NAMED(input));
        for (int d = 0; d < input.rank(); ++d) {
            REQUIRE(d == axis || indices.shape[d] <= input.shape[d], kBadShape,
                    "indices is {}, which exceeds input {} on axis {}", indices.shape, input.shape, d);
        }
        return scattering::plan(
            device, {output, &input, indices, updates, axis, {static_cast<scattering::Combine>(reduction)}, "indices"});
    }
};

} // namespace

infiniStatus_t infiniopCreateScatterDescriptor(infiniopHandle_t handle, infiniopScatterDescriptor_t *desc_ptr,
                                               infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                               infiniopTensorDescriptor_t indices, infiniopTensorDescriptor_t updates,
                                               int axis, int reduction) {
    return create<Scatter>(handle, desc_ptr, output, input, indices, updates, axis, reduction);
}

infiniStatus_t infiniopGetScatterWorkspaceSize(infiniopScatterDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopScatter(infiniopScatterDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                               const void *input, const void *indices, const void *updates, void *stream) {
    return execute<Scatter>(desc, {workspace, workspace_size}, stream, output, input, indices, updates);
}

infiniStatus_t infiniopDestroyScatterDescriptor(infiniopScatterDescriptor_t desc) { return destroy(desc); }

OPERATOR(Scatter, Scatter::kSignature, .create = "axis reduction");
