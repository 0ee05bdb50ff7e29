// The engine on which padding, shuffles, windows, pooling and resampling are index maps: along each mapped axis, a
// position of y names one element of x, or a window of them. Other axes have one extent in both.
#pragma once

#include "infiniop/core/validate.h"
#include "infiniop/elementwise/copy/copy.h"
#include "infiniop/index/gather/index_maps-device.h"

namespace infini::gathering {

using Args = copy::Copy::Args;

// `before` has an amount for each dimension; y's shape gives the amounts after. `bits` is the element of kConstant.
Plan<Args> planPad(const Device &device, const Tensor &y, const Tensor &x, DimsView before, Rule rule, uint64_t bits);

// y[n, c, h * r + i, w * r + j] = x[n, (c * r + i) * r + j, h, w]
Plan<Args> planShuffle(const Device &device, const Tensor &y, const Tensor &x, int64_t r);

// A window that slides along an axis, which has zeros at both ends.
struct Sliding {
    int64_t size, step, padding;
    int64_t dilation = 1;
};

// How often each window fits along the last axes of x. Throws `status` if one is invalid, or never fits.
Dims placesOf(Named x, std::span<const Sliding> windows, infiniStatus_t status);

// x is [N, C, extents...] and y is [N, C, sizes..., places...]. The places on the first axis count from `firstPlace`.
Plan<Args> planWindows(const Device &device, const Tensor &y, const Tensor &x, std::span<const Sliding> windows,
                       int64_t firstPlace = 0);

// The means of windows without dilation, along at most three last axes. Validates the tensors.
Plan<Args> planMeans(const Device &device, Named y, Named x, std::span<const Sliding> windows);

enum class Sampling : uint8_t {
    kNearest,
    kNearestToCentres,
    kLinear,
    kLinearBetweenCorners,
    kCubic,
    kCubicBetweenCorners,
    kMean,
    kMaximum
};

// For each resized axis, 0 or the factor that gave y its extent. That then spaces the samples, unless they are between
// corners or are windows.
using Factors = std::array<double, 3>;

// The extent that a factor gives. `name` is its argument.
int64_t scaledExtent(const char *name, int64_t extent, double factor);

// Resizes at most three last axes. Validates the tensors.
Plan<Args> planResize(const Device &device, Named y, Named x, int axes, Sampling sampling, const Factors &factors = {});

// y[...] is the indices[...]-th element of x. A negative index counts from the end.
struct Take {
    struct Args {
        void *y;
        const void *x, *indices;
    };
    int elementBytes;
    IndexType indexType;
    Loop points;   // Over y and the indices.
    Loop elements; // Over a dense x, and x.
    IndexRange range;
};

// grid[n, h, w, :] = theta[n] @ (the centre of w, the centre of h, 1), for a dense grid.
struct Grid {
    using Args = gathering::Args;

    Tensor theta;
    Side height, width;
};

} // namespace infini::gathering
