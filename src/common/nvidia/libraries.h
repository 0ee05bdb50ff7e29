#pragma once

#include "common/shared_library.h"

#include <string_view>

namespace infini::nvidia {

struct ToolkitLibrary {
    std::string_view stem;    // "nvrtc" for libnvrtc.so.13
    std::string_view package; // Its folder in a CUDA 12 wheel: "cuda_nvrtc"
    const char *advice;
    int version = 0; // In its name, if that is not the version of CUDA.
};

// Opens a CUDA 12 or 13 library that the driver can run: a copy already in the process, or else one on the loader's
// path, in a toolkit, or in a pip wheel.
SharedLibrary openToolkitLibrary(const ToolkitLibrary &library, const SharedLibrary::Penalty &penaltyOf = {});

} // namespace infini::nvidia
