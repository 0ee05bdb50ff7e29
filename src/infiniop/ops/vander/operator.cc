#include "infiniop/core/operator.h"
#include "infiniop/reduce/scan/scan.h"

#include <infiniop/ops/vander.h>

using namespace infini;

namespace {

struct Vander {
    static constexpr Signature kSignature{"vander", output("output"), input("input")};
    using Args = scan::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input, int n, int increasing) {
        requireDtype(NAMED(input), kFloats);
        requireSameDtype(NAMED(input), {NAMED(output)});
        requireRank(NAMED(input), 1, 1);
        requireShape(NAMED(output), Dims{input.shape[0], n > 0 ? n : input.shape[0]}, NAMED(input));
        const Tensor repeated{input.dtype, output.shape, {input.strides[0], 0}};
        return scan::plan(
            device, {.formula = scan::Formula::kProduct, .axis = 1, .exclusive = true, .reverse = increasing == 0},
            output, repeated);
    }
};

} // namespace

infiniStatus_t infiniopCreateVanderDescriptor(infiniopHandle_t handle, infiniopVanderDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input,
                                              int N, int increasing) {
    return create<Vander>(handle, desc_ptr, output, input, N, increasing);
}

infiniStatus_t infiniopGetVanderWorkspaceSize(infiniopVanderDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopVander(infiniopVanderDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, void *stream) {
    return execute<Vander>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyVanderDescriptor(infiniopVanderDescriptor_t desc) { return destroy(desc); }

OPERATOR(Vander, Vander::kSignature, .create = "N increasing");
