#include "infiniccl/communicator.h"

namespace infini::ccl {

bool Communicator::markFailed(const std::string &cause) {
    const std::lock_guard lock(mutex_);
    if (!failure_.empty()) return false;
    failure_ = cause;
    return true;
}

void Communicator::requireHealthy() const {
    const std::lock_guard lock(mutex_);
    REQUIRE(failure_.empty(), kInternal, "the communicator of rank {} has failed: {}", rank, failure_);
}

const Backend &Backend::of(infiniDevice_t device) {
    const auto *backend = findService<Backend>(toString(device));
    REQUIRE(backend != nullptr, kUnsupportedDevice, "not available on {}", device);
    return *backend;
}

} // namespace infini::ccl
