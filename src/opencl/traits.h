// The devices that the drivers offer, and what planning needs to know of each.
#pragma once

#include "api.h"

#include <vector>

namespace infini::opencl {

struct Traits {
    cl_platform_id platform;
    cl_device_id id;
    std::string description;
    std::string obstacle; // Why it cannot be used, if it cannot.
    std::string compiler; // All that a binary depends on, beside its source.
    std::string buildOptions;
    bool isCpu, hasF64;
    bool hasF16, hasPtx, hasSubgroups; // As in kernels/features.cl. Only a GPU's kernels use them.
    std::string standard;              // The option for the OpenCL C that subgroups need.
    // The work-items of every kernel's work-group: a power of two. It is 1 on a CPU, where a work-group is a thread.
    int group;
    int largestGroup, units, floatLanes;
    size_t memoryBytes, largestAllocation, localBytes;
    // The most instructions, summed over all vectors, of a MAP or ROWS that is interpreted rather than compiled.
    int64_t interpretedWork;

    bool shuffles() const { return group > 1 && (hasPtx || hasSubgroups); }
    // About as many work-items as keep the whole device busy.
    int64_t saturation() const { return int64_t{units} * (group == 1 ? 4 : 1024); }
};

// As INFINI_OPENCL_FEATURES changes them, so that one device can run the kernels of another kind.
Traits withFeatures(Traits traits);

// GPUs come first and CPUs last. Without a loader or a driver there is none.
std::vector<Traits> findDevices();

} // namespace infini::opencl
