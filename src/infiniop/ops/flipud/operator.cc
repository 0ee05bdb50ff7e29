#include "infiniop/core/operator.h"
#include "infiniop/elementwise/copy/copy.h"

#include <infiniop/ops/flipud.h>

using namespace infini;

namespace {

struct Flipud {
    static constexpr Signature kSignature{"flipud", output("output"), input("input")};
    using Args = copy::Copy::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireDtype(NAMED(input), kAllTypes);
        requireRank(NAMED(input), 1);
        requireAlike(NAMED(input), {NAMED(output)});
        if (output.empty()) return {};

        Tensor reversed = input;
        reversed.strides[0] = -input.strides[0];
        const int64_t lastBytes = (input.shape[0] - 1) * input.strides[0] * sizeOf(input.dtype);
        return {.run = [copy = copy::planCopy(device, output, reversed), lastBytes](const Args &args, Context context) {
            copy.run({args.dst, advance(args.src, lastBytes)}, context);
        }};
    }
};

} // namespace

infiniStatus_t infiniopCreateFlipudDescriptor(infiniopHandle_t handle, infiniopFlipudDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Flipud>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetFlipudWorkspaceSize(infiniopFlipudDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFlipud(infiniopFlipudDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                              const void *input, void *stream) {
    return execute<Flipud>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyFlipudDescriptor(infiniopFlipudDescriptor_t desc) { return destroy(desc); }

OPERATOR(Flipud, Flipud::kSignature);
