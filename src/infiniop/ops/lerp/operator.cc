#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/lerp.h>

using namespace infini;

namespace {

struct Lerp {
    static constexpr Signature kSignature{"lerp", output("output").orInPlace(), input("start"), input("end"),
                                          input("weight").orAbsent()};
    using Args = elementwise::Map::Args;

    static Plan<Args> plan(const Device &device, const Tensor &output, const Tensor &start, const Tensor &end,
                           const Tensor *weight, float weight_scalar) {
        requireDtype(NAMED(output), kFloats);
        requireSameDtype(NAMED(output), {NAMED(start), NAMED(end), NAMED(weight)});
        const Tensor starts = broadcast(NAMED(start), NAMED(output));
        const Tensor ends = broadcast(NAMED(end), NAMED(output));
        if (weight == nullptr)
            return elementwise::planMap(device, "lerp", std::array{&output, &starts, &ends},
                                        {elementwise::Numbers{weight_scalar}, kFloats});
        const Tensor weights = broadcast(NAMED(weight), NAMED(output));
        return elementwise::planMap(device, "lerp", std::array{&output, &starts, &ends, &weights});
    }
};

} // namespace

infiniStatus_t infiniopCreateLerpDescriptor(infiniopHandle_t handle, infiniopLerpDescriptor_t *desc_ptr,
                                            infiniopTensorDescriptor_t output, infiniopTensorDescriptor_t start,
                                            infiniopTensorDescriptor_t end, infiniopTensorDescriptor_t weight,
                                            float weight_scalar) {
    return create<Lerp>(handle, desc_ptr, output, start, end, weight, weight_scalar);
}

infiniStatus_t infiniopGetLerpWorkspaceSize(infiniopLerpDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopLerp(infiniopLerpDescriptor_t desc, void *workspace, size_t workspace_size, void *output,
                            const void *start, const void *end, const void *weight, void *stream) {
    return execute<Lerp>(desc, {workspace, workspace_size}, stream, output, start, end, weight);
}

infiniStatus_t infiniopDestroyLerpDescriptor(infiniopLerpDescriptor_t desc) { return destroy(desc); }

OPERATOR(Lerp, Lerp::kSignature, .create = "weight_scalar");
