// Brings an array of pointers from the host's memory to a table in a device's.
#pragma once

#include "infiniop/core/device.h"

namespace infini {

struct UploadArgs {
    const void **table;
    const void *const *pointers;
};

// A run has read the pointers when it returns, and a graph that captures it keeps their values.
Plan<UploadArgs> planUpload(const Device &device, int count);

// The service by which a kind of device does that faster than with a Fill for each pointer. It needs none.
struct Uploader {
    Plan<UploadArgs> (*plan)(const Device &device, int count);
};

} // namespace infini
