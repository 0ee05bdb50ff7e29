#include "common/environment.h"
#include "infiniop/devices/plugin/device.h"
#include "infiniop/devices/primitives_only.h"

#include <infinirt.h>

using namespace infini;

namespace {

Device *handOver(std::unique_ptr<Device> device) {
    if (environmentCount("INFINI_PRIMITIVES_ONLY", 0) != 0) device = withPrimitivesOnly(std::move(device));
    return device.release();
}

} // namespace

infiniStatus_t infiniopCreateHandle(infiniopHandle_t *handle_ptr) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle_ptr);
        infiniDevice_t type{};
        int id = 0;
        infinirtGetDevice(&type, &id);
        const auto *kind = findService<DeviceKind>(toString(type));
        const Plugin *loaded = findPlugin(type);
        REQUIRE(kind != nullptr || loaded != nullptr, kUnsupportedDevice,
                "the current device is {}, which has no plug-in; this library runs on {}", type,
                Registration::devicesWith(nameOf<DeviceKind>()));
        *handle_ptr = handOver(kind != nullptr ? kind->open(id) : std::make_unique<plugin::Device>(*loaded, id));
    });
}

infiniStatus_t infiniopCreateOfflineHandle(infiniopHandle_t *handle_ptr, infiniDevice_t device,
                                           const char *architecture) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle_ptr);
        REQUIRE_NOT_NULL(architecture);
        const auto *kind = findService<DeviceKind>(toString(device));
        REQUIRE(kind != nullptr && kind->openOffline != nullptr, kUnsupportedDevice, "{} has no kernels to compile",
                device);
        *handle_ptr = handOver(kind->openOffline(architecture));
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
