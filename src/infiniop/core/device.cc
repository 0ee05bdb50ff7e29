#include "infiniop/core/device.h"

namespace infini {

const void *findPlanner(const void *problem, infiniDevice_t device) {
    for (const Backend *backend : allBackends()) {
        if (backend->problem == problem && backend->device == device) return backend->planner;
    }
    fail(kUnsupportedDevice, "not available on {}", device);
}

} // namespace infini
