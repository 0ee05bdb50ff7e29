#pragma once

#include "infiniop/devices/nvidia/device.h"

#include <infiniop/kernel.h>

#include <map>
#include <memory>

struct InfiniopModule {
    std::shared_ptr<CUmod_st> loaded; // Null if the handle is offline.
    infini::cuda::Context context;
    int ordinal;
    infini::nvidia::Traits traits;
    std::map<std::string, std::string> symbols; // Of the name expressions.
};

struct InfiniopKernel {
    InfiniopModule module;
    std::string name;
    infini::cuda::Function function;
    std::vector<size_t> parameterBytes;
    size_t maxThreads, maxSharedBytes;
};
