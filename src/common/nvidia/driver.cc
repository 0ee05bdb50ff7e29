#include "common/nvidia/driver.h"

#include "common/error.h"
#include "common/immortal.h"
#include "common/log.h"
#include "common/shared_library.h"

#include <optional>

namespace infini::cuda {
namespace {

std::string describe(const Driver &api, Result result) {
    const char *name = nullptr;
    const char *text = nullptr;
    if (api.getErrorName(result, &name) != kSuccess || api.getErrorString(result, &text) != kSuccess) {
        return fmt::format("CUDA error {}", result);
    }
    return fmt::format("{} ({})", text, name);
}

// The outcome of the one attempt to load the driver.
struct Attempt {
    Attempt() {
        try {
            driver.emplace();
        } catch (const Error &error) {
            failure = error.what();
            log("no NVIDIA devices: {}", failure);
        }
    }
    std::optional<Driver> driver;
    std::string failure;
};

const Attempt &attempt() {
    static const Attempt &outcome = immortal<Attempt>();
    return outcome;
}

} // namespace

Driver::Driver() {
    const auto library = SharedLibrary::open({"libcuda.so.1"}, {}, "install an NVIDIA driver for CUDA 12 or later");
    INFINI_CUDA_FUNCTIONS(INFINI_BIND_FUNCTION)
#define INFINI_BIND_IF_PRESENT(name, symbol, ...)                                                                      \
    if (library.has(#symbol)) library.bind(name, #symbol);
    INFINI_CUDA_RECENT_FUNCTIONS(INFINI_BIND_IF_PRESENT)
    Result result = init(0);
    if (result == kSuccess) result = driverGetVersion(&version);
    if (result == kSuccess) result = deviceGetCount(&deviceCount);
    REQUIRE(result == kSuccess, kDeviceNotFound, "the NVIDIA driver does not start: {}", describe(*this, result));
}

const Driver *findDriver() {
    const Attempt &outcome = attempt();
    return outcome.driver ? &*outcome.driver : nullptr;
}

const Driver &driver() {
    const Driver *api = findDriver();
    REQUIRE(api != nullptr, kDeviceNotFound, "{}", attempt().failure);
    return *api;
}

unsigned largestCluster(Function function, const LaunchConfig &config) {
    int blocks = 0;
    check(driver().largestCluster(&blocks, function, &config), "query the size of clusters");
    return blocks;
}

std::string describe(Result result) { return describe(driver(), result); }

void throwDriverError(Result result, const char *action) { fail(kInternal, "cannot {}: {}", action, describe(result)); }

} // namespace infini::cuda
