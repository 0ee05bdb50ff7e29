#include "infiniop/core/operator.h"
#include "infiniop/core/saturating.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/pixel_shuffle.h>

using namespace infini;

namespace {

struct PixelShuffle {
    static constexpr Signature kSignature{"pixel_shuffle", output("y"), input("x")};
    using Args = gathering::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, int upscale_factor) {
        const int64_t r = upscale_factor;
        REQUIRE(r >= 1, kBadParam, "upscale_factor is {}; need 1 or more", r);
        requireDtype(NAMED(x), kFloats);
        requireSameDtype(NAMED(x), {NAMED(y)});
        requireRank(NAMED(x), 4, 4);
        REQUIRE(x.shape[1] % (r * r) == 0, kBadShape, "x is {}; need a multiple of {} channels", x.shape, r * r);
        requireShape(NAMED(y),
                     Dims{x.shape[0], x.shape[1] / (r * r), saturatingProduct({x.shape[2], r}),
                          saturatingProduct({x.shape[3], r})},
                     NAMED(x));
        return gathering::planShuffle(device, y, x, r);
    }
};

} // namespace

infiniStatus_t infiniopCreatePixelShuffleDescriptor(infiniopHandle_t handle, infiniopPixelShuffleDescriptor_t *desc_ptr,
                                                    infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                    int upscale_factor) {
    return create<PixelShuffle>(handle, desc_ptr, y, x, upscale_factor);
}

infiniStatus_t infiniopGetPixelShuffleWorkspaceSize(infiniopPixelShuffleDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopPixelShuffle(infiniopPixelShuffleDescriptor_t desc, void *workspace, size_t workspace_size,
                                    void *y, const void *x, void *stream) {
    return execute<PixelShuffle>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyPixelShuffleDescriptor(infiniopPixelShuffleDescriptor_t desc) { return destroy(desc); }

OPERATOR(PixelShuffle, PixelShuffle::kSignature, .create = "upscale_factor");
