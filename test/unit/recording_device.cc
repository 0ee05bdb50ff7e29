// An offline device that notes the kernels a plan asks for, and compiles none. For test_kernel_choice.py.
#include "infiniop/devices/nvidia/device.h"

#include <utility>

namespace {

using namespace infini::nvidia;

std::string requests;

class RecordingDevice final : public Device {
public:
    using Device::Device;

    std::vector<Kernel> load(const ModuleSpec &spec) const override {
        for (const std::string &kernel : spec.kernels) requests += kernel + spec.generated + '\f';
        return std::vector<Kernel>(spec.kernels.size());
    }
};

} // namespace

extern "C" __export infiniopHandle_t makeRecordingHandle(const char *architecture, int multiprocessors, int l2Bytes) {
    auto *device = new RecordingDevice(std::string_view(architecture));
    device->traits.multiprocessors = multiprocessors;
    device->traits.l2Bytes = l2Bytes;
    return device;
}

extern "C" __export const char *takeRequests() {
    static std::string taken;
    taken = std::exchange(requests, {});
    return taken.c_str();
}
