#pragma once

#include "infiniop/devices/nvidia/device.h"
#include "infiniop/devices/nvidia/raw/source.h"

#include <memory>

struct InfiniopModule {
    std::shared_ptr<CUmod_st> loaded; // Null if the handle is offline.
    infini::cuda::Context context;
    int ordinal;
    infini::nvidia::Traits traits;
    std::map<std::string, infini::raw::Declaration> declared; // Empty unless it is from source.
};

struct InfiniopKernel {
    InfiniopModule module;
    std::string name;
    infini::cuda::Function function;
    std::vector<size_t> parameterBytes;
    std::optional<infini::raw::Signature> signature;
    size_t maxThreads, maxSharedBytes;
};
