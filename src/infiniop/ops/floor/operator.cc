#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/floor.h>

using namespace infini;

namespace {

struct Floor {
    static constexpr Signature kSignature = elementwise::signature("floor", "output", "input");
    using Args = elementwise::Map::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &input) {
        requireDtype(NAMED(output), kFloats | kIntegers);
        requireAlike(NAMED(output), {NAMED(input)});
        if (kFloats.has(output.dtype)) return elementwise::planMap(device, "floor", std::array{&output, &input});
        return {.run = [copy = copy::planCopy(device, output, input)](const Args &args, Context context) {
            if (args.output != args.inputs[0]) copy.run({args.output, args.inputs[0]}, context);
        }};
    }
};

} // namespace

infiniStatus_t infiniopCreateFloorDescriptor(infiniopHandle_t handle, infiniopFloorDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t input) {
    return create<Floor>(handle, desc_ptr, output, input);
}

infiniStatus_t infiniopGetFloorWorkspaceSize(infiniopFloorDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopFloor(infiniopFloorDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                             const void *input, void *stream) {
    return execute<Floor>(desc, {workspace, workspace_size}, stream, output, input);
}

infiniStatus_t infiniopDestroyFloorDescriptor(infiniopFloorDescriptor_t desc) { return destroy(desc); }

OPERATOR(Floor, Floor::kSignature);
