// The engine for cross-correlation and its transpose: y = x * w + bias.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/index/gather/gather.h"

namespace infini::conv {

struct Args {
    void *y;
    const void *x, *w, *bias;
};

struct Settings {
    std::vector<gathering::Sliding> windows; // One for each spatial axis. Their sizes come from w.
    int64_t groups = 1;
    bool transposed = false;
    Dims outputPads = {}; // If it is transposed.
};

// Validates the tensors, whose shapes are as below.
Plan<Args> plan(const Device &device, const Tensor &y, const Tensor &x, const Tensor &w, const Tensor *bias,
                Settings settings);

// x is [N, Cin, extents...], w is [Cout, Cin / groups, sizes...] and y, which is not empty, is [N, Cout, places...].
// The padding comes before x, and may be negative; y may have any number of places, since beyond x there are zeros.
// If it is transposed, w is [Cin, Cout / groups, sizes...] and the windows slide along y.
struct Convolution {
    using Args = conv::Args;

    Tensor y, x, w;
    std::optional<Tensor> bias;
    std::vector<gathering::Sliding> windows;
    int64_t groups = 1;
    bool transposed = false;
};

// The decomposition, with about `columnBytes` of im2col at a time. Takes any problem.
Plan<Args> planDecomposed(const Device &device, const Convolution &problem, int64_t columnBytes);

// Whether the columns are x itself.
bool isPointwise(const Convolution &problem);

// The zeros that each axis needs after x, which are as many as before it wherever that gives the places of y. An amount
// is negative if some of x is left over. Not for a transposed problem.
Dims paddingAfter(const Convolution &problem);

// False with INFINI_VENDOR_CONVOLUTION=0.
bool allowsVendor();
// Whether to offer a problem to the vendor's ordinary convolution, which a transposed one reaches phase by phase.
bool suitsVendor(const Convolution &problem);

// The bias in the shape of y. It is copied there first, so that the sums are rounded only once.
Tensor broadcastBias(const Convolution &problem);

} // namespace infini::conv
