#pragma once

#include "common/nvidia/driver.h"

namespace infini::nvidia {

// Copies from a device to pageable host memory after the stream's earlier work, and waits for that.
void download(cuda::Context context, void *host, const void *device, size_t bytes, void *stream);

} // namespace infini::nvidia
