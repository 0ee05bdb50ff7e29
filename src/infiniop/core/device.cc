#include "infiniop/core/device.h"

namespace infini {
namespace {

thread_local const char *plannedOperator = "an operator";

} // namespace

void beginPlanning(const char *operatorName) { plannedOperator = operatorName; }

IndexRange indexRange(const Device &device, const char *tensorName, int64_t least, int64_t most, Padding padding) {
    return {least, most, padding, plannedOperator, tensorName, device.faults};
}

const void *findPlanner(const void *problem, infiniDevice_t device) {
    for (const Backend *backend : allBackends()) {
        if (backend->problem == problem && backend->device == device) return backend->planner;
    }
    fail(kUnsupportedDevice, "not available on {}", device);
}

} // namespace infini
