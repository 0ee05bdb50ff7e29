// The part of NVRTC that we call. test/unit/vendor_declarations_test.cc holds it against nvrtc.h.
#pragma once

#include "common/nvidia/driver.h"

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
    Nvrtc();

    INFINI_NVRTC_FUNCTIONS(INFINI_DECLARE_FUNCTION)
    const char *(*getErrorString)(int) = nullptr;

    int major = 0;
    int minor = 0;
    std::filesystem::path path;
    std::string identity; // Tells apart builds of one version, wherever they are installed.
    std::vector<int> architectures;
};

// Loaded on first use. Throws if there is none, and tries again on the next call.
const Nvrtc &nvrtc();

} // namespace infini::nvidia
