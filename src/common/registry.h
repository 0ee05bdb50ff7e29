// The one list of what each kind of device provides: its runtime, its handles, its collectives and its back ends.
// Entries add themselves when their library is loaded, and last as long as the process.
#pragma once

#include <infinicore.h>

#include <atomic>
#include <string>
#include <string_view>

namespace infini {

// The name of a type, such as "infini::attention::Problem". GCC and Clang agree on it.
template <class Type> constexpr std::string_view nameOf() {
    constexpr std::string_view kFunction = __PRETTY_FUNCTION__;
    constexpr std::string_view kRest = kFunction.substr(kFunction.find("Type = ") + 7);
    return kRest.substr(0, kRest.find_first_of(";]"));
}

struct Registration {
    // `device` is a name such as "NVIDIA". What `value` points to follows from `service`.
    Registration(std::string_view device, std::string_view service, const void *value) noexcept;
    // For a service that has the name of its type.
    template <class Service>
    Registration(std::string_view device, const Service &service) noexcept
        : Registration(device, nameOf<Service>(), &service) {}

    // A later entry comes first, and so hides an earlier one.
    static const Registration *first();
    // Null if there is none.
    static const void *find(std::string_view device, std::string_view service);
    // Such as "CPU and NVIDIA", for messages.
    static std::string devicesWith(std::string_view service);

    const std::string_view device, service;
    const void *const value;
    const Registration *next = nullptr;
};

template <class Service> const Service *findService(std::string_view device) {
    return static_cast<const Service *>(Registration::find(device, nameOf<Service>()));
}

} // namespace infini

// Between our libraries alone. The list starts in libinfinirt, which the others load.
extern "C" __export std::atomic<const infini::Registration *> *infinirtRegistry();
