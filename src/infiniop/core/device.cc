#include "infiniop/core/device.h"

#include "infiniop/core/planned.h"

#include <algorithm>
#include <array>

namespace infini {
namespace {

thread_local const char *plannedOperator = "an operator";

// Of the thread's last create. There are fewer kinds of problem than places.
thread_local struct {
    std::array<std::string_view, 128> names;
    size_t count;
} planned;

void notePlanned(std::string_view problem) {
    auto &[names, count] = planned;
    if (count < names.size() && std::count(names.begin(), names.begin() + count, problem) == 0)
        names[count++] = problem;
}

} // namespace

void beginPlanning(const char *operatorName) {
    plannedOperator = operatorName;
    planned.count = 0;
}

std::span<const std::string_view> plannedProblems() { return {planned.names.data(), planned.count}; }

IndexRange indexRange(const Device &device, const char *tensorName, int64_t least, int64_t most, Padding padding) {
    return {least, most, padding, plannedOperator, tensorName, device.faults};
}

} // namespace infini

InfiniopHandle::InfiniopHandle(infiniDevice_t type, int id, std::string_view name) : type(type), id(id) {
    using infini::Registration;
    for (const std::string_view device : {name.empty() ? infini::toString(type) : name, infini::kAnyDevice}) {
        for (const Registration *entry = Registration::first(); entry != nullptr; entry = entry->next) {
            if (entry->device == device) planners_.emplace(entry->service, entry->value);
        }
    }
}

const void *InfiniopHandle::plannerOf(std::string_view problem) const {
    const auto found = planners_.find(problem);
    REQUIRE(found != planners_.end(), infini::kUnsupportedDevice, "{} has no back end for {}", type, problem);
    infini::notePlanned(found->first);
    return found->second;
}
