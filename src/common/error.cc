#include "common/error.h"

#include "common/plugin.h"

#include "common/log.h"

#include <array>
#include <new>

namespace infini {

void throwError(infiniStatus_t status, fmt::string_view format, fmt::format_args args) {
    throw Error(status, fmt::vformat(format, args));
}

infiniStatus_t reportCurrentException(const char *context) noexcept {
    const auto report = [context](infiniStatus_t status, const char *cause) noexcept {
        try {
            const std::string message = fmt::format("{}: {}", context, cause);
            infiniSetLastError(message.c_str());
            log("{}", message);
        } catch (...) { // No memory even for the message.
            infiniSetLastError(cause);
        }
        return status;
    };
    try {
        throw;
    } catch (const Error &error) {
        return report(error.status(), error.what());
    } catch (const std::bad_alloc &) {
        return report(kInternal, "out of host memory");
    } catch (const std::exception &error) {
        return report(kInternal, error.what());
    } catch (...) {
        return report(kInternal, "unknown failure");
    }
}

const char *toString(infiniDevice_t device) {
    static constexpr std::array<const char *, INFINI_DEVICE_TYPE_COUNT> kNames{
        "CPU", "NVIDIA", "CAMBRICON", "ASCEND", "METAX", "MOORE", "ILUVATAR", "KUNLUN", "HYGON", "QY", "ALI"};
    const auto index = static_cast<size_t>(device);
    if (index < kNames.size()) return kNames[index];
    if (const Plugin *plugin = findPlugin(device)) return plugin->table.name;
    return device == INFINI_DEVICE_OPENCL ? "OPENCL" : "an unknown device type";
}

} // namespace infini
