#include "infiniccl/network.h"

#include "common/environment.h"
#include "common/error.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

namespace infini::ccl {
namespace {

// NCCL's syntax: a list of prefixes, which a leading ^ excludes and a leading = makes whole names.
bool matches(std::string_view name, std::string_view list) {
    const auto take = [&](char mark) { return list.starts_with(mark) && (list.remove_prefix(1), true); };
    const bool excludes = take('^');
    const bool exact = take('=');
    do {
        const std::string_view item = list.substr(0, list.find(','));
        if (!item.empty() && (exact ? name == item : name.starts_with(item))) return !excludes;
        list.remove_prefix(item.size());
    } while (take(','));
    return excludes;
}

// Prefers IPv4. A link-local address would mean nothing to another host.
Interface findInterface(std::string_view list, const std::string &origin) {
    ifaddrs *first = nullptr;
    REQUIRE(getifaddrs(&first) == 0, kInternal, "cannot list the network interfaces: {}", std::strerror(errno));
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs *)> owner(first, freeifaddrs);
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs *entry = first; entry != nullptr; entry = entry->ifa_next) {
            if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != family ||
                (entry->ifa_flags & IFF_UP) == 0 || !matches(entry->ifa_name, list))
                continue;
            Endpoint address{};
            address.any.sa_family = family;
            std::memcpy(&address, entry->ifa_addr, address.size());
            if (family == AF_INET || !IN6_IS_ADDR_LINKLOCAL(&address.v6.sin6_addr)) return {entry->ifa_name, address};
        }
    }
    fail(kBadParam, "{}, but no such interface is up with an address", origin);
}

} // namespace

Milliseconds configuredTimeout() {
    const Milliseconds timeout(environmentCount("INFINI_CCL_TIMEOUT_MS", 600'000));
    return timeout.count() == 0 ? kForever : std::min(timeout, kForever);
}

bool Endpoint::isLoopback() const {
    return any.sa_family == AF_INET ? ntohl(v4.sin_addr.s_addr) >> 24 == IN_LOOPBACKNET
                                    : IN6_IS_ADDR_LOOPBACK(&v6.sin6_addr);
}

std::string Endpoint::toString() const {
    std::array<char, INET6_ADDRSTRLEN> host{};
    inet_ntop(any.sa_family, any.sa_family == AF_INET ? static_cast<const void *>(&v4.sin_addr) : &v6.sin6_addr,
              host.data(), host.size());
    return fmt::format("{} port {}", host.data(), ntohs(v4.sin_port));
}

Interface Interface::loopback() { return findInterface("=lo", "ranks meet on loopback"); }

Interface Interface::configured(bool followsNccl) {
    if (const std::string_view name = environment("INFINI_CCL_INTERFACE"); !name.empty())
        return findInterface(fmt::format("={}", name), fmt::format("INFINI_CCL_INTERFACE is \"{}\"", name));
    if (const std::string_view list = environment("NCCL_SOCKET_IFNAME"); followsNccl && !list.empty())
        return findInterface(list, fmt::format("NCCL_SOCKET_IFNAME is \"{}\"", list));
    return loopback();
}

} // namespace infini::ccl
