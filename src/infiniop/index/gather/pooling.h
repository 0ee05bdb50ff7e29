// Maxima and means of sliding windows, with PyTorch's options.
#pragma once

#include "infiniop/index/gather/gather.h"

namespace infini::gathering {

struct Pooling {
    std::vector<Sliding> windows; // One for each spatial axis of [N, C, extents...]. Only a maximum has a dilation.
    bool maximum = false;
    bool ceilMode = false;     // A last window may reach beyond the padding, if it starts before that.
    bool countsPadding = true; // In the divisor of a mean.
    int64_t divisor = 0;       // Unless 0, that of every mean.
};

// Validates the tensors.
Plan<Args> planPooling(const Device &device, Named y, Named x, const Pooling &pooling);

} // namespace infini::gathering
