#include "common/registry.h"

#include <set>

namespace infini {

Registration::Registration(std::string_view device, std::string_view service, const void *value) noexcept
    : device(device), service(service), value(value) {
    while (!infinirtRegistry()->compare_exchange_weak(next, this)) {
    }
}

const Registration *Registration::first() { return infinirtRegistry()->load(); }

const void *Registration::find(std::string_view device, std::string_view service) {
    for (const Registration *entry = first(); entry != nullptr; entry = entry->next) {
        if (entry->service == service && entry->device == device) return entry->value;
    }
    return nullptr;
}

std::string Registration::devicesWith(std::string_view service) {
    std::set<std::string_view> devices;
    for (const Registration *entry = first(); entry != nullptr; entry = entry->next) {
        if (entry->service == service) devices.insert(entry->device);
    }
    std::string text;
    for (const std::string_view device : devices)
        text.append(text.empty() ? "" : (device == *devices.rbegin() ? " and " : ", ")).append(device);
    return text;
}

} // namespace infini
