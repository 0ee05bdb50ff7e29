// A kind of device that a plug-in brings. libinfinirt loads it, and registers this under its name.
#pragma once

#include "common/error.h"
#include "common/fault_record-device.h"

#include <infiniop/plugin.h>

#include <array>

namespace infini {

inline constexpr int kFirstNewDeviceType = 64, kDeviceTypeLimit = 128;

struct Plugin {
    static constexpr int kMostDevices = 64;

    const infiniopPlugin_t &table;
    mutable std::array<FaultRecord, kMostDevices> faults = {};
};

// For what a function of its table returns.
inline void checkPlugin(infiniStatus_t status) {
    if (status != INFINI_STATUS_SUCCESS) throw Error(status, infiniGetLastError());
}

// Null unless one that claims the type has been loaded.
const Plugin *findPlugin(infiniDevice_t type);

} // namespace infini
