// The engine for cross-correlation with one group, channels first: y = x * w + bias.
#pragma once

#include "infiniop/elementwise/copy/staged.h"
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

// Gathers the windows of x into columns, about `columnBytes` at a time, and multiplies w by those. Takes any problem.
Plan<Args> planIm2col(const Device &device, const Convolution &problem, int64_t columnBytes);

// Whether to offer the problem to the vendor's library. INFINI_VENDOR_CONVOLUTION=0 offers it none.
bool suitsVendor(const Convolution &problem);

// Sets each element of a y of this layout to its channel's bias, which a product then adds to before it rounds.
PlanFor<copy::Copy> planBias(const Device &device, const Tensor &y, int channelDim, const Tensor &bias);

} // namespace infini::conv
