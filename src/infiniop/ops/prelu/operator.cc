#include "infiniop/elementwise/map/map.h"

#include <infiniop/ops/prelu.h>

using namespace infini;

namespace {

struct Prelu {
    static constexpr Signature kSignature = elementwise::signature("prelu", "y", "x", "weight");
    using Args = elementwise::Map::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &weight) {
        requireDtype(NAMED(y), kFloats);
        requireAlike(NAMED(y), {NAMED(x)});
        requireSameDtype(NAMED(y), {NAMED(weight)});
        Tensor slopes{weight.dtype, x.shape, Dims(x.shape.size())};
        if (weight.shape == x.shape) {
            slopes.strides = weight.strides;
        } else if (weight.elements() != 1) {
            REQUIRE(x.rank() >= 2 && weight.shape == Dims{x.shape[1]}, kBadShape,
                    "weight is {} and x is {}; need one element, one for each index of dimension 1, or the same shape",
                    weight.shape, x.shape);
            slopes.strides[1] = weight.strides[0];
        }
        return elementwise::planMap(device, "prelu", std::array<const Tensor *, 3>{&y, &x, &slopes});
    }
};

} // namespace

infiniStatus_t infiniopCreatePreluDescriptor(infiniopHandle_t handle, infiniopPreluDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                             infiniopTensorDescriptor_t weight) {
    return create<Prelu>(handle, desc_ptr, y, x, weight);
}

infiniStatus_t infiniopGetPreluWorkspaceSize(infiniopPreluDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPrelu(infiniopPreluDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x, const void *weight, void *stream) {
    return execute<Prelu>(desc, {workspace, workspace_size}, stream, y, x, weight);
}

infiniStatus_t infiniopDestroyPreluDescriptor(infiniopPreluDescriptor_t desc) { return destroy(desc); }

OPERATOR(Prelu, Prelu::kSignature);
