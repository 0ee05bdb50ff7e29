#include "infiniop/core/planned.h"
#include "infiniop/devices/plugin/device.h"
#include "infiniop/devices/primitives_only.h"

#include <infiniop/backends.h>

using namespace infini;

namespace {

// Only some compilers put our own namespace in a type's name.
std::string publicNameOf(std::string_view problem) {
    constexpr std::string_view kOurs = "infini::";
    std::string name(problem);
    for (size_t at = 0; (at = name.find(kOurs, at)) != std::string::npos;) name.erase(at, kOurs.size());
    return name;
}

bool hasBackend(const Device &device, std::string_view name) {
    const Registration *entry = Registration::first();
    while (entry != nullptr && publicNameOf(entry->service) != name) entry = entry->next;
    const std::string_view problem = entry != nullptr ? entry->service : "";
    if (&device.native() != &device) return Registration::find(kPrimitivesOnly, problem) != nullptr;
    if (findService<DeviceKind>(toString(device.type)) != nullptr)
        return Registration::find(toString(device.type), problem) != nullptr;
    const auto &ofPlugin = static_cast<const plugin::Device &>(device);
    return ofPlugin.hasBackendFor(problem) || ofPlugin.takesOperator(name);
}

} // namespace

infiniStatus_t infiniopGetPlannedProblems(const char **problems) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(problems);
        thread_local std::string text;
        text.clear();
        for (const std::string_view name : plannedProblems())
            text.append(text.empty() ? "" : " ") += publicNameOf(name);
        *problems = text.c_str();
    });
}

infiniStatus_t infiniopHasBackend(infiniopHandle_t handle, const char *name, bool *has_backend) {
    return guard(__func__, [&] {
        REQUIRE_NOT_NULL(handle);
        REQUIRE_NOT_NULL(name);
        REQUIRE_NOT_NULL(has_backend);
        *has_backend = hasBackend(*handle, name);
    });
}
