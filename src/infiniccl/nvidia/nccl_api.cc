#include "infiniccl/nvidia/nccl_api.h"

#include "common/error.h"
#include "common/immortal.h"
#include "common/nvidia/libraries.h"

namespace infini::nccl {

Api::Api() {
    const SharedLibrary library =
        nvidia::openToolkitLibrary({"nccl", "nccl", "install NCCL or the nvidia-nccl wheel", 2});
    INFINI_NCCL_FUNCTIONS(INFINI_BIND_FUNCTION)
    library.bind(getErrorString, "ncclGetErrorString");
    library.bind(getLastError, "ncclGetLastError");
}

const Api &api() try {
    static const Api &instance = immortal<Api>();
    return instance;
} catch (const Error &error) {
    fail(kUnsupportedDevice, "{}", error.what());
}

std::string describe(int result) {
    const std::string_view detail = api().getLastError(nullptr);
    return fmt::format("{}{}{}", api().getErrorString(result), detail.empty() ? "" : ": ", detail);
}

void check(int result, const char *action) {
    REQUIRE(result == 0, kInternal, "NCCL cannot {}: {}", action, describe(result));
}

} // namespace infini::nccl
