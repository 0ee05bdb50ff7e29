#include "infiniop/core/operator.h"
#include "infiniop/core/host_array.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/avg_pool3d.h>

using namespace infini;

namespace {

struct AvgPool3d {
    static constexpr Signature kSignature{"avg_pool3d", output("y"), input("x")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const void *kernel_size,
                           const void *stride, const void *padding) {
        REQUIRE(kernel_size != nullptr, kBadParam, "kernel_size is NULL");
        requireRank(NAMED(x), 5, 5);
        std::vector<gathering::Sliding> windows;
        for (size_t k = 0; k < 3; ++k) {
            const auto size = entryOr<int64_t>(kernel_size, k, 0);
            windows.push_back({size, entryOr<int64_t>(stride, k, size), entryOr<int64_t>(padding, k, 0)});
        }
        return gathering::planMeans(device, NAMED(y), NAMED(x), windows);
    }
};

} // namespace

infiniStatus_t infiniopCreateAvgPool3dDescriptor(infiniopHandle_t handle, infiniopAvgPool3dDescriptor_t *desc_ptr,
                                                 infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                 void *kernel_size, void *stride, void *padding) {
    return create<AvgPool3d>(handle, desc_ptr, y, x, kernel_size, stride, padding);
}

infiniStatus_t infiniopGetAvgPool3dWorkspaceSize(infiniopAvgPool3dDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAvgPool3d(infiniopAvgPool3dDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                                 const void *x, void *stream) {
    return execute<AvgPool3d>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyAvgPool3dDescriptor(infiniopAvgPool3dDescriptor_t desc) { return destroy(desc); }

OPERATOR(AvgPool3d, AvgPool3d::kSignature, .create = "kernel_size stride padding");
