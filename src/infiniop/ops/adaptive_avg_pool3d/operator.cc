#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/adaptive_avg_pool3d.h>

using namespace infini;

namespace {

struct AdaptiveAvgPool3D {
    static constexpr Signature kSignature{"adaptive_avg_pool3d", output("y"), input("x")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const size_t *output_size) {
        REQUIRE_NOT_NULL(output_size);
        requireRank(NAMED(x), 5, 5);
        Dims shape = x.shape;
        std::copy_n(output_size, 3, shape.begin() + 2);
        REQUIRE(y.shape == shape, kBadShape, "y is {}, but x {} and output_size need {}", y.shape, x.shape, shape);
        return gathering::planResize(device, NAMED(y), NAMED(x), 3, gathering::Sampling::kMean);
    }
};

} // namespace

infiniStatus_t infiniopCreateAdaptiveAvgPool3DDescriptor(infiniopHandle_t handle,
                                                         infiniopAdaptiveAvgPool3DDescriptor_t *desc_ptr,
                                                         infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                         size_t *output_size) {
    return create<AdaptiveAvgPool3D>(handle, desc_ptr, y, x, output_size);
}

infiniStatus_t infiniopGetAdaptiveAvgPool3DWorkspaceSize(infiniopAdaptiveAvgPool3DDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAdaptiveAvgPool3D(infiniopAdaptiveAvgPool3DDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *y, const void *x, void *stream) {
    return execute<AdaptiveAvgPool3D>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyAdaptiveAvgPool3DDescriptor(infiniopAdaptiveAvgPool3DDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(AdaptiveAvgPool3D, AdaptiveAvgPool3D::kSignature, .create = "output_size");
