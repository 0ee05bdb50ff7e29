#include "infiniop/core/operator.h"
#include "infiniop/core/host_array.h"
#include "infiniop/index/gather/gather.h"

#include <infiniop/ops/resize.h>

using namespace infini;

namespace {

struct Resize {
    static constexpr Signature kSignature{"resize", output("y"), input("x")};
    using Args = gathering::Args;

    static gathering::Sampling samplingOf(const char *mode, bool alignsCorners) {
        using gathering::Sampling;
        REQUIRE(mode != nullptr, kBadParam, "mode is NULL");
        const std::string_view name = mode;
        if (name == "linear") return alignsCorners ? Sampling::kLinearBetweenCorners : Sampling::kLinear;
        if (name == "cubic") return alignsCorners ? Sampling::kCubicBetweenCorners : Sampling::kCubic;
        REQUIRE(name == "nearest" || name == "nearest-exact" || name == "area", kBadParam,
                "mode is \"{}\"; need nearest, nearest-exact, linear, cubic or area", name);
        REQUIRE(!alignsCorners, kBadParam, "align_corners is set, but mode is \"{}\"", name);
        if (name == "area") return Sampling::kMean;
        return name == "nearest" ? Sampling::kNearest : Sampling::kNearestToCentres;
    }

    static Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const char *mode,
                           const double *scales, int align_corners) {
        const gathering::Sampling sampling = samplingOf(mode, align_corners != 0);
        requireRank(NAMED(x), 3, 5);
        const int axes = x.rank() - 2;
        gathering::Factors factors{};
        if (scales != nullptr) {
            Dims shape = x.shape;
            for (int k = 0; k < axes; ++k) {
                factors[k] = entryOr<double>(scales, k, 0);
                shape[2 + k] = gathering::scaledExtent("an entry of scales", shape[2 + k], factors[k]);
            }
            REQUIRE(y.shape == shape, kBadShape, "y is {}, but x {} and scales need {}", y.shape, x.shape, shape);
        }
        return gathering::planResize(device, NAMED(y), NAMED(x), axes, sampling, factors);
    }
};

} // namespace

infiniStatus_t infiniopCreateResizeDescriptor(infiniopHandle_t handle, infiniopResizeDescriptor_t *desc_ptr,
                                              infiniopTensorDescriptor_t y, infiniopTensorDescriptor_t x,
                                              const char *mode, const double *scales, int align_corners) {
    return create<Resize>(handle, desc_ptr, y, x, mode, scales, align_corners);
}

infiniStatus_t infiniopGetResizeWorkspaceSize(infiniopResizeDescriptor_t desc, size_t *size) {
    return workspaceSize(desc, size);
}

infiniStatus_t infiniopResize(infiniopResizeDescriptor_t desc, void *workspace, size_t workspace_size, void *y,
                              const void *x, void *stream) {
    return execute<Resize>(desc, {workspace, workspace_size}, stream, y, x);
}

infiniStatus_t infiniopDestroyResizeDescriptor(infiniopResizeDescriptor_t desc) { return destroy(desc); }

OPERATOR(Resize, Resize::kSignature, .create = "mode scales align_corners");
