#include "common/nvidia/nvtx.h"

#include "common/error.h"
#include "common/log.h"
#include "common/nvidia/libraries.h"

namespace infini::nvidia {
namespace {

// Profilers attach through this variable. The library has one name from CUDA 12.9 on, and another before.
Nvtx openNvtx() {
    if (environment("NVTX_INJECTION64_PATH").empty()) return {};
    for (const char *stem : {"nvtx3interop", "nvToolsExt"}) {
        try {
            const SharedLibrary library = openToolkitLibrary({stem, "nvtx", "pip install nvidia-nvtx", 1});
            Nvtx nvtx;
            library.bind(nvtx.push, "nvtxRangePushA");
            library.bind(nvtx.pop, "nvtxRangePop");
            return nvtx;
        } catch (const Error &error) {
            log("NVTX ranges: {}", error.what());
        }
    }
    return {};
}

} // namespace

const Nvtx *findNvtx() {
    static const Nvtx nvtx = openNvtx();
    return nvtx.push != nullptr ? &nvtx : nullptr;
}

} // namespace infini::nvidia
