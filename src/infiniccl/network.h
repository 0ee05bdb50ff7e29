// Where ranks listen, and how long they wait.
#pragma once

#include <netinet/in.h>

#include <chrono>
#include <string>

namespace infini::ccl {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::milliseconds;

// INFINI_CCL_TIMEOUT_MS=0 stands for this. It is a year, so that deadlines do not overflow.
inline constexpr Milliseconds kForever = std::chrono::hours(24 * 365);

Milliseconds configuredTimeout();

union Endpoint {
    sockaddr_in6 v6;
    sockaddr_in v4;
    sockaddr any;

    socklen_t size() const { return any.sa_family == AF_INET ? sizeof(v4) : sizeof(v6); }
    bool isLoopback() const;
    std::string toString() const;
};

struct Interface {
    static Interface loopback();
    // The one that INFINI_CCL_INTERFACE names; or else, if `followsNccl`, NCCL_SOCKET_IFNAME; or else loopback.
    static Interface configured(bool followsNccl);

    std::string name;
    Endpoint address; // With port 0.
};

} // namespace infini::ccl
