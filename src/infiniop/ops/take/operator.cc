#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/take.h>

using namespace infini;

namespace {

struct Take {
    static constexpr Signature kSignature{"take", output("output"), input("input"), input("indices")};
    using Args = gathering::Take::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, const Tensor &indices) {
        requireDtype(NAMED(input), kWordSizedTypes);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireDtype(NAMED(indices), kIndexTypes);
        requireShape(NAMED(output), indices.shape, NAMED(indices));
        if (output.empty()) return {};
        REQUIRE(!input.empty(), kBadShape, "input is {}, which has no element to take", input.shape);
        return planOn(device, gathering::Take{sizeOf(input.dtype), indexTypeOf(indices.dtype),
                                              Loop(output.shape, {output.strides, indices.strides}),
                                              Loop(input.shape, {denseStrides(input.shape), input.strides}),
                                              indexRange(device, "indices", -input.elements(), input.elements() - 1)});
    }
};

} // namespace

infiniStatus_t infiniopCreateTakeDescriptor(infiniopHandle_t handle, infiniopTakeDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                            infiniopTensorDescriptor_t indices) {
    return create<Take>(handle, desc_ptr, output, input, indices);
}

infiniStatus_t infiniopGetTakeWorkspaceSize(infiniopTakeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopTake(infiniopTakeDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *input, const void *indices, void *stream) {
    return execute<Take>(desc, {workspace, workspace_size}, stream, output, input, indices);
}

infiniStatus_t infiniopDestroyTakeDescriptor(infiniopTakeDescriptor_t desc) { return destroy(desc); }

OPERATOR(Take, Take::kSignature);
