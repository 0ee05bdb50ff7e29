// The one place in libinfiniop that lists the kinds of device.
#include "infiniop/devices/cpu/device.h"
#include "infiniop/devices/nvidia/device.h"

#include <infinirt.h>

#include <memory>

using namespace infini;

namespace {

std::unique_ptr<Device> openGpu(int id) {
    auto device = std::make_unique<nvidia::Device>(id);
    if (const infiniStatus_t status = infinirtOpenFaultRecord(id, &device->faults); status != INFINI_STATUS_SUCCESS)
        throw Error(status, infiniGetLastError());
    return device;
}

} // namespace

infiniStatus_t infiniopCreateHandle(infiniopHandle_t *handle_ptr) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle_ptr);
        infiniDevice_t type{};
        int id = 0;
        infinirtGetDevice(&type, &id);
        switch (type) {
        case cpu::Device::kType: *handle_ptr = new cpu::Device(id); break;
        case nvidia::Device::kType: *handle_ptr = openGpu(id).release(); break;
        default: fail(kUnsupportedDevice, "the current device is {}; this library runs on CPU and NVIDIA", type);
        }
    });
}

infiniStatus_t infiniopCreateOfflineHandle(infiniopHandle_t *handle_ptr, infiniDevice_t device,
                                           const char *architecture) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle_ptr);
        REQUIRE_NOT_NULL(architecture);
        REQUIRE(device == nvidia::Device::kType, kUnsupportedDevice, "{} has no kernels to compile", device);
        *handle_ptr = new nvidia::Device(std::string_view(architecture));
    });
}

infiniStatus_t infiniopGetHandleDescription(infiniopHandle_t handle, const char **description) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(description);
        *description = handle->description.c_str();
    });
}

infiniStatus_t infiniopDestroyHandle(infiniopHandle_t handle) {
    delete handle;
    return INFINI_STATUS_SUCCESS;
}
