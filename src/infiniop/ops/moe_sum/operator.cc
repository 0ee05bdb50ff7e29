#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/reduction.h"

#include <infiniop/ops/moe_sum.h>

using namespace infini;

namespace {

struct MoeSum {
    static constexpr Signature kSignature{"moe_sum", output("output"), input("input")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireDtype(NAMED(input), kFloats);
        requireRank(NAMED(input), 3, 3);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireShape(NAMED(output), Dims{input.shape[0], input.shape[2]}, NAMED(input));
        return reduction::plan(
            device, {{reduction::Unchanged{}, reduction::Total{}}, {input}, reduction::Axes{1} << 1, {output}});
    }

    static Args bind(void *output, const void *input) { return {output, {input}}; }
};

} // namespace

infiniStatus_t infiniopCreateMoeSumDescriptor(infiniopHandle_t handle, infiniopMoeSumDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<MoeSum>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetMoeSumWorkspaceSize(infiniopMoeSumDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopMoeSum(infiniopMoeSumDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, void *stream) {
    return execute<MoeSum>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyMoeSumDescriptor(infiniopMoeSumDescriptor_t desc) { return destroy(desc); }

OPERATOR(MoeSum, MoeSum::kSignature);
