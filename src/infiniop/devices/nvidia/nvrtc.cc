#include "infiniop/devices/nvidia/nvrtc.h"

#include "common/error.h"
#include "common/immortal.h"
#include "common/nvidia/libraries.h"

#include <dlfcn.h>

namespace infini::nvidia {

Nvrtc::Nvrtc() {
    const SharedLibrary library = openToolkitLibrary(
        {"nvrtc", "cuda_nvrtc", "install the CUDA toolkit or the nvidia-cuda-nvrtc wheel, or set CUDA_HOME"});
    INFINI_NVRTC_FUNCTIONS(INFINI_BIND_FUNCTION)
    library.bind(getErrorString, "nvrtcGetErrorString");

    int count = 0;
    REQUIRE(version(&major, &minor) == 0 && getNumSupportedArchs(&count) == 0, kInternal, "{} does not start",
            library.path().native());
    architectures.resize(count);
    getSupportedArchs(architectures.data());

    // NVRTC opens its companion by name alone, which fails off the loader's path unless it is already loaded.
    const auto builtins = library.path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(builtins.c_str(), RTLD_LAZY | RTLD_LOCAL);

    // The version has no patch level; the file's size stands in for it.
    std::error_code ignored;
    path = std::filesystem::canonical(library.path(), ignored);
    identity =
        fmt::format("NVRTC {}.{} of {} bytes", major, minor, std::filesystem::file_size(library.path(), ignored));
}

const Nvrtc &nvrtc() {
    static const Nvrtc &api = immortal<Nvrtc>();
    return api;
}

} // namespace infini::nvidia
