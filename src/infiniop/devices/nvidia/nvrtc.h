// The part of NVRTC that we call. test/unit/vendor_declarations_test.cc holds it against nvrtc.h.
#pragma once

#include "common/nvidia/driver.h"
#include "common/shared_library.h"

#include <filesystem>
#include <string>
#include <vector>

struct _nvrtcProgram; // The vendor's tag.

namespace infini::nvidia {

using NvrtcProgram = _nvrtcProgram *;

#define INFINI_NVRTC_FUNCTIONS(X)                                                                                      \
    X(version, nvrtcVersion, int *, int *)                                                                             \
    X(getNumSupportedArchs, nvrtcGetNumSupportedArchs, int *)                                                          \
    X(getSupportedArchs, nvrtcGetSupportedArchs, int *)                                                                \
    X(createProgram, nvrtcCreateProgram, NvrtcProgram *, const char *, const char *, int, const char *const *,         \
      const char *const *)                                                                                             \
    X(destroyProgram, nvrtcDestroyProgram, NvrtcProgram *)                                                             \
    X(addNameExpression, nvrtcAddNameExpression, NvrtcProgram, const char *)                                           \
    X(compileProgram, nvrtcCompileProgram, NvrtcProgram, int, const char *const *)                                     \
    X(getProgramLogSize, nvrtcGetProgramLogSize, NvrtcProgram, size_t *)                                               \
    X(getProgramLog, nvrtcGetProgramLog, NvrtcProgram, char *)                                                         \
    X(getCubinSize, nvrtcGetCUBINSize, NvrtcProgram, size_t *)                                                         \
    X(getCubin, nvrtcGetCUBIN, NvrtcProgram, char *)                                                                   \
    X(getLoweredName, nvrtcGetLoweredName, NvrtcProgram, const char *, const char **)

struct Nvrtc {
    Nvrtc(const SharedLibrary &library, int architecture);

    // 12.0 allows a kernel only 4 KB of parameters, which many tensors of high rank exceed.
    bool takesLargeParameters() const { return major > 12 || minor > 0; }

    INFINI_NVRTC_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    const char *(*getErrorString)(int) = nullptr;
    int (*setFlowCallback)(NvrtcProgram, int (*cancels)(void *, void *), void *) = nullptr; // From 12.8 on.

    int major = 0;
    int minor = 0;
    std::filesystem::path path;
    std::string identity; // Tells apart builds of one version, wherever they are installed.
    int target = 0;       // The latest architecture it knows whose code the GPU runs, or 0.
};

// The installed copy that best suits a GPU, loaded on first use. Throws if there is none, and tries again on the next
// call.
const Nvrtc &nvrtc(int architecture);

} // namespace infini::nvidia
