#include "infiniop/core/operator.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/adaptive_max_pool1d.h>

#include <utility>

using namespace infini;

namespace {

struct AdaptiveMaxPool1d {
    static constexpr Signature kSignature{"adaptive_max_pool1d", output("y"), input("x")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, size_t output_size) {
        requireRank(NAMED(x), 2, 3);
        REQUIRE(y.rank() > 0 && std::cmp_equal(y.shape.back(), output_size), kBadShape,
                "y is {}, but output_size is {}", y.shape, output_size);
        return gathering::planResize(device, NAMED(y), NAMED(x), 1, gathering::Sampling::kMaximum);
    }
};

} // namespace

infiniStatus_t infiniopCreateAdaptiveMaxPool1dDescriptor(infiniopHandle_t handle,
                                                         infiniopAdaptiveMaxPool1dDescriptor_t *desc,
                                                         infiniopTensorDescriptor_t y_desc,
                                                         infiniopTensorDescriptor_t x_desc, size_t output_size) {
    return create<AdaptiveMaxPool1d>(handle, desc, y_desc, x_desc, output_size);
}

infiniStatus_t infiniopGetAdaptiveMaxPool1dWorkspaceSize(infiniopAdaptiveMaxPool1dDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopAdaptiveMaxPool1d(infiniopAdaptiveMaxPool1dDescriptor_t desc, void *workspace,
                                         size_t workspace_size, void *y, const void *x, void *stream) {
    return execute<AdaptiveMaxPool1d>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyAdaptiveMaxPool1dDescriptor(infiniopAdaptiveMaxPool1dDescriptor_t desc) {
    return destroy(desc);
}

OPERATOR(AdaptiveMaxPool1d, AdaptiveMaxPool1d::kSignature, .create = "output_size");
