#pragma once

#include "infiniccl/network.h"

#include <poll.h>

#include <span>
#include <utility>

namespace infini::ccl {

// A TCP socket. Each wait has a deadline, and each failure is thrown.
class Socket {
public:
    static Socket listen(const Endpoint &address);
    static Socket connect(const Endpoint &address, Clock::time_point deadline);

    Socket() = default;
    Socket(Socket &&other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    Socket &operator=(Socket &&other) noexcept {
        std::swap(descriptor_, other.descriptor_);
        return *this;
    }
    ~Socket();

    bool isOpen() const { return descriptor_ >= 0; }
    Endpoint address() const;
    // For awaitAny(), which passes over a closed socket.
    pollfd readiness() const { return {descriptor_, POLLIN, 0}; }

    // Not open if nobody is waiting.
    Socket accept() const;
    // Appends what has arrived until `received` has `size` bytes. False if the connection has ended.
    bool receiveAvailable(std::string &received, size_t size) const;

    void send(std::string_view bytes, Clock::time_point deadline) const;
    std::string receive(size_t size, Clock::time_point deadline) const;

private:
    explicit Socket(int descriptor) : descriptor_(descriptor) {}
    static Socket open(const Endpoint &address);
    void await(short event, Clock::time_point deadline) const;

    int descriptor_ = -1;
};

// False at the deadline.
bool awaitAny(std::span<pollfd> sockets, Clock::time_point deadline);

} // namespace infini::ccl
