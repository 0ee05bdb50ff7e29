#include "infiniop/core/operator.h"
#include "infiniop/reduce/axes/distance.h"

#include <infiniop/ops/cdist.h>

using namespace infini;

namespace {

struct Cdist {
    static constexpr Signature kSignature{"cdist", output("y"), input("x1"), input("x2")};
    using Args = reduction::Args;

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x1, const Tensor &x2, double p) {
        REQUIRE(p >= 0, kBadParam, "p is {}; need 0 or more", p);
        requireDtype(NAMED(y), kFloats);
        requireSameDtype(NAMED(y), {NAMED(x1), NAMED(x2)});
        for (const Named &each : {NAMED(y), NAMED(x1), NAMED(x2)}) requireRank(each, 2, 3);
        const auto batched = [](const Tensor &x) { return x.rank() == 3 ? x : x.permuted({Tensor::kNewAxis, 0, 1}); };
        reduction::Pairs pairs{reduction::distanceOf(p, 0), batched(y), batched(x1), batched(x2)};
        const Dims &shape = pairs.y.shape;
        const auto fits = [&](const Tensor &x, int64_t rows) {
            return (x.shape[0] == 1 || x.shape[0] == shape[0]) && x.shape[1] == rows && x.shape[2] == x1.shape.back();
        };
        REQUIRE(fits(pairs.x1, shape[1]) && fits(pairs.x2, shape[2]), kBadShape,
                "x1 is {}, x2 is {} and y is {}; need [M, D], [N, D] and [M, N], and batches of 1 or of y's size",
                x1.shape, x2.shape, y.shape);
        pairs.x1.shape[0] = pairs.x2.shape[0] = shape[0];
        return reduction::planPairs(device, pairs);
    }
};

} // namespace

infiniStatus_t infiniopCreateCdistDescriptor(infiniopHandle_t handle, infiniopCdistDescriptor_t *desc_ptr,
                                             infiniopTensorDescriptor_t y_desc, infiniopTensorDescriptor_t x1_desc,
                                             infiniopTensorDescriptor_t x2_desc, double p) {
    return create<Cdist>(handle, desc_ptr, y_desc, x1_desc, x2_desc, p);
}

infiniStatus_t infiniopGetCdistWorkspaceSize(infiniopCdistDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopCdist(infiniopCdistDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                             const void *x1, const void *x2, void *stream) {
    return execute<Cdist>(desc, {workspace, workspace_size}, stream, y, x1, x2);
}

infiniStatus_t infiniopDestroyCdistDescriptor(infiniopCdistDescriptor_t desc) { return destroy(desc); }

OPERATOR(Cdist, Cdist::kSignature, .create = "p");
