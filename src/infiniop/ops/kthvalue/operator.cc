#include "infiniop/core/operator.h"
#include "infiniop/core/views.h"
#include "infiniop/sort/topk/topk.h"

#include <infiniop/ops/kthvalue.h>

using namespace infini;

namespace {

struct Kthvalue {
    static constexpr Signature kSignature{"kthvalue", output("values"), output("indices"), input("input")};
    using Args = topk::Args;

    static Plan<Args> plan(const Device &device, const Tensor &values, const Tensor &indices, const Tensor &input,
                           int k, int dim, int keepdim) {
        requireDtype(NAMED(input), topk::kOrderedTypes);
        requireSameDtype(NAMED(input), {NAMED(values)});
        requireDtype(NAMED(indices), kIndexTypes);
        const int axis = resolveAxis("dim", dim, NAMED(input));
        const Tensor rows = withAxisLast(input, axis);
        REQUIRE(k >= 1 && k <= rows.shape.back(), kBadParam, "k is {}, but axis {} of input {} needs 1 to {}", k, axis,
                input.shape, rows.shape.back());

        const auto withAxis = [&](Named result) {
            if (input.rank() > 0 && (keepdim != 0 || (input.rank() == 1 && result.tensor->rank() == 1))) {
                requireShape(result, input.narrowed(axis, 1).shape, NAMED(input));
                return *result.tensor;
            }
            requireShape(result, leadingExtents(rows), NAMED(input));
            return withNewAxis(*result.tensor, axis);
        };
        const Tensor valueRows = withAxis(NAMED(values));
        return topk::plan(device, {.axis = axis, .k = k, .largest = false, .lastOnly = true}, valueRows,
                          withAxis(NAMED(indices)), input);
    }
};

} // namespace

infiniStatus_t infiniopCreateKthvalueDescriptor(infiniopHandle_t handle, infiniopKthvalueDescriptor_t *desc_ptr,
                                                infiniopTensorDescriptor_t values, infiniopTensorDescriptor_t indices,
                                                infiniopTensorDescriptor_t input, int k, int dim, int keepdim) {
    return create<Kthvalue>(handle, desc_ptr, values, indices, input, k, dim, keepdim);
}

infiniStatus_t infiniopGetKthvalueWorkspaceSize(infiniopKthvalueDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopKthvalue(infiniopKthvalueDescriptor_t desc, void *workspace, size_t workspace_size, void *values,
                                void *indices, const void *input, void *stream) {
    return execute<Kthvalue>(desc, {workspace, workspace_size}, stream, values, indices, input);
}

infiniStatus_t infiniopDestroyKthvalueDescriptor(infiniopKthvalueDescriptor_t desc) { return destroy(desc); }

OPERATOR(Kthvalue, Kthvalue::kSignature, .create = "k dim keepdim");
