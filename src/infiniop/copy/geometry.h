// Read by the host and by NVRTC.
#pragma once

#include "infiniop/core/indices.h"

namespace infini::copy {

// From an index to a place in pages of rows. Without pages, each row is a page.
struct Addressing {
    bool scatters; // Whether the index places the row in dst; or else it finds it in src.
    IndexType type;
    long long first, count; // The valid indices.
    long long pageStride;
    long long pageSize = 1;
    long long rowStride = 0;

    bool has(long long index) const { return index >= first && index - first < count; }
    long long offsetOf(long long page, long long row) const { return page * pageStride + row * rowStride; }
};

} // namespace infini::copy
