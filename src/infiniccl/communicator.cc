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
    REQUIRE(device == INFINI_DEVICE_CPU || device == INFINI_DEVICE_NVIDIA, kUnsupportedDevice, "not available on {}",
            device);
    return device == INFINI_DEVICE_CPU ? kCpuBackend : kNvidiaBackend;
}

} // namespace infini::ccl
