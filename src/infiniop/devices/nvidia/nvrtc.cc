#include "infiniop/devices/nvidia/nvrtc.h"

#include "common/error.h"
#include "common/immortal.h"
#include "common/nvidia/libraries.h"
#include "infiniop/core/memo.h"

#include <dlfcn.h>

#include <algorithm>
#include <limits>

namespace infini::nvidia {
namespace {

// A cubin also runs on the later minor versions of its family, unless either is one of Tegra's.
bool runsOn(int target, int architecture) {
    const auto isTegra = [](int version) { return version == 87 || version == 88 || version == 101; };
    return target == architecture ||
           (target / 10 == architecture / 10 && target < architecture && !isTegra(target) && !isTegra(architecture));
}

int penaltyOf(const Nvrtc &compiler, int architecture) {
    constexpr int kMinorVersions = 10;
    return architecture - compiler.target + (compiler.takesLargeParameters() ? 0 : kMinorVersions);
}

} // namespace

Nvrtc::Nvrtc(const SharedLibrary &library, int architecture) {
    INFINI_NVRTC_FUNCTIONS(INFINI_BIND_FUNCTION)
    library.bind(getErrorString, "nvrtcGetErrorString");
    if (library.has("nvrtcSetFlowCallback")) library.bind(setFlowCallback, "nvrtcSetFlowCallback");

    int count = 0;
    REQUIRE(version(&major, &minor) == 0 && getNumSupportedArchs(&count) == 0, kInternal, "{} does not start",
            library.path().native());
    std::vector<int> known(count);
    getSupportedArchs(known.data());
    for (const int candidate : known) target = runsOn(candidate, architecture) ? std::max(target, candidate) : target;

    // NVRTC opens its companion by name alone, which fails off the loader's path unless it is already loaded.
    const auto builtins = library.path().parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor);
    dlopen(builtins.c_str(), RTLD_LAZY | RTLD_LOCAL);

    // The version has no patch level; the file's size stands in for it.
    std::error_code ignored;
    path = std::filesystem::canonical(library.path(), ignored);
    identity =
        fmt::format("NVRTC {}.{} of {} bytes", major, minor, std::filesystem::file_size(library.path(), ignored));
}

const Nvrtc &nvrtc(int architecture) {
    static auto &chosen = immortal<Memo<int, Nvrtc>>(std::numeric_limits<size_t>::max());
    return *chosen.get(architecture, [&] {
        const SharedLibrary library = openToolkitLibrary(
            {"nvrtc", "cuda_nvrtc", "install the CUDA toolkit or the nvidia-cuda-nvrtc wheel, or set CUDA_HOME"},
            [&](const SharedLibrary &copy) { return penaltyOf(Nvrtc(copy, architecture), architecture); });
        return std::make_shared<Nvrtc>(library, architecture);
    });
}

} // namespace infini::nvidia
