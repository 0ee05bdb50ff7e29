#pragma once

#include "infiniop/devices/jit/threads.h"
#include "infiniop/devices/nvidia/device.h"

namespace infini::nvidia {

// Compiles a kernel, or reads it from the disk cache, so that Device::load finds it in memory. It does not touch the
// GPU, and may outlive the device.
struct KernelBuild {
    std::string key;
    jit::Task task;
};

// For those of the module's kernels that are not in memory.
std::vector<KernelBuild> missingKernels(const Device &device, const ModuleSpec &spec);

} // namespace infini::nvidia
