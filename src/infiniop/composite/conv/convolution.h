// The engine for cross-correlation with one group, channels first: y = x * w + bias.
#pragma once

#include "infiniop/core/builder.h"
#include "infiniop/index/gather/gather.h"

namespace infini::conv {

struct Args {
    void *y;
    const void *x, *w, *bias;
};

// x is [N, Cin, extents...], w is [Cout, Cin, sizes...] and y, which is not empty, is [N, Cout, places...].
struct Convolution {
    using Args = conv::Args;

    Tensor y, x, w;
    std::optional<Tensor> bias;
    std::vector<gathering::Sliding> windows;
};

// The decomposition, with about `columnBytes` of columns at a time. Takes any problem.
Plan<Args> planIm2col(const Device &device, const Convolution &problem, int64_t columnBytes);

// Whether the columns are x itself.
bool isPointwise(const Convolution &problem);

// Whether to offer the problem to the vendor's library. INFINI_VENDOR_CONVOLUTION=0 offers it none.
bool suitsVendor(const Convolution &problem);

// The bias in the shape of y. It is copied there first, so that the sums are rounded only once.
Tensor broadcastBias(const Convolution &problem);

} // namespace infini::conv
