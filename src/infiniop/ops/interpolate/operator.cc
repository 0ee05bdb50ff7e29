#include "infiniop/core/operator.h"
#include "infiniop/core/host_array.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/interpolate.h>

using namespace infini;

namespace {

struct Interpolate {
    static constexpr Signature kSignature{"interpolate", output("y"), input("x")};
    using Args = gathering::Args;

    static gathering::Sampling samplingOf(const char *mode, int axes, bool alignsCorners) {
        REQUIRE(mode != nullptr, kBadParam, "mode is NULL");
        const std::string_view name = mode;
        const std::string_view linear = std::array{"linear", "bilinear", "trilinear"}.at(axes - 1);
        if (name == "nearest") return gathering::Sampling::kNearest;
        if (name == "area") return gathering::Sampling::kMean;
        REQUIRE(name == linear, kBadParam, "mode is \"{}\"; {} spatial axes take nearest, area or {}", name, axes,
                linear);
        return alignsCorners ? gathering::Sampling::kLinearBetweenCorners : gathering::Sampling::kLinear;
    }

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const char *mode, const void *size,
                           const void *scale_factor, int align_corners) {
        requireDtype(NAMED(x), kFloats);
        requireRank(NAMED(x), 3, 5);
        const int axes = x.rank() - 2;
        const gathering::Sampling sampling = samplingOf(mode, axes, align_corners != 0);
        REQUIRE((size == nullptr) != (scale_factor == nullptr), kBadParam, "need exactly one of size and scale_factor");
        const auto factor = entryOr<double>(scale_factor, 0, 0);
        Dims shape = x.shape;
        for (int k = 0; k < axes; ++k)
            shape[2 + k] = size != nullptr ? entryOr<int64_t>(size, k, 0)
                                           : gathering::scaledExtent("scale_factor", shape[2 + k], factor);
        REQUIRE(y.shape == shape, kBadShape, "y is {}, but x {} and {} need {}", y.shape, x.shape,
                size != nullptr ? "size" : "scale_factor", shape);
        return gathering::planResize(device, NAMED(y), NAMED(x), axes, sampling, {factor, factor, factor});
    }
};

} // namespace

infiniStatus_t infiniopCreateInterpolateDescriptor(infiniopHandle_t handle, infiniopInterpolateDescriptor_t *desc_ptr,
                                                   infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                                   const char *mode, void *size, void *scale_factor,
                                                   int align_corners) {
    return create<Interpolate>(handle, desc_ptr, y, x, mode, size, scale_factor, align_corners);
}

infiniStatus_t infiniopGetInterpolateWorkspaceSize(infiniopInterpolateDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopInterpolate(infiniopInterpolateDescriptor_t desc, void *workspace, size_t workspace_size,
                                   void *y, const void *x, void *stream) {
    return execute<Interpolate>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyInterpolateDescriptor(infiniopInterpolateDescriptor_t desc) { return destroy(desc); }

OPERATOR(Interpolate, Interpolate::kSignature, .create = "mode size scale_factor align_corners");
