#include "infiniccl/socket.h"

#include "common/error.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace infini::ccl {
namespace {

bool shouldRetry() { return errno == EAGAIN || errno == EINTR; }

void requireSuccess(bool succeeded, const char *action) {
    REQUIRE(succeeded, kInternal, "cannot {}: {}", action, std::strerror(errno));
}

} // namespace

bool awaitAny(std::span<pollfd> sockets, Clock::time_point deadline) {
    constexpr Milliseconds kLongestPoll = std::chrono::hours(1);
    while (true) {
        const auto left =
            std::clamp(std::chrono::ceil<Milliseconds>(deadline - Clock::now()), Milliseconds(0), kLongestPoll);
        const int ready = poll(sockets.data(), sockets.size(), static_cast<int>(left.count()));
        requireSuccess(ready >= 0 || shouldRetry(), "wait for a socket");
        if (ready > 0 || left.count() == 0) return ready > 0;
    }
}

Socket::~Socket() {
    if (!isOpen()) return;
    shutdown(descriptor_, SHUT_RDWR); // Also for the copies that forked children hold.
    close(descriptor_);
}

Socket Socket::open(const Endpoint &address) {
    Socket opened(socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    requireSuccess(opened.isOpen(), "open a socket");
    return opened;
}

Socket Socket::listen(const Endpoint &address) {
    Socket listener = open(address);
    requireSuccess(bind(listener.descriptor_, &address.any, address.size()) == 0 &&
                       ::listen(listener.descriptor_, SOMAXCONN) == 0,
                   "listen");
    return listener;
}

Socket Socket::connect(const Endpoint &address, Clock::time_point deadline) {
    Socket connection = open(address);
    requireSuccess(::connect(connection.descriptor_, &address.any, address.size()) == 0 || errno == EINPROGRESS,
                   "connect");
    connection.await(POLLOUT, deadline);
    int error = 0;
    socklen_t size = sizeof(error);
    getsockopt(connection.descriptor_, SOL_SOCKET, SO_ERROR, &error, &size);
    REQUIRE(error == 0, kInternal, "cannot connect: {}", std::strerror(error));
    return connection;
}

Endpoint Socket::address() const {
    Endpoint address{};
    socklen_t size = sizeof(address);
    requireSuccess(getsockname(descriptor_, &address.any, &size) == 0, "find a socket's port");
    return address;
}

Socket Socket::accept() const {
    Socket connection(accept4(descriptor_, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    requireSuccess(connection.isOpen() || (errno != EMFILE && errno != ENFILE), "accept a rank");
    return connection;
}

bool Socket::receiveAvailable(std::string &received, size_t size) const {
    std::array<char, 4096> piece;
    while (received.size() < size) {
        const ssize_t count = recv(descriptor_, piece.data(), std::min(piece.size(), size - received.size()), 0);
        if (count <= 0) return count < 0 && shouldRetry();
        received.append(piece.data(), count);
    }
    return true;
}

void Socket::send(std::string_view bytes, Clock::time_point deadline) const {
    while (!bytes.empty()) {
        await(POLLOUT, deadline);
        const ssize_t count = ::send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        requireSuccess(count >= 0 || shouldRetry(), "send");
        bytes.remove_prefix(std::max<ssize_t>(count, 0));
    }
}

std::string Socket::receive(size_t size, Clock::time_point deadline) const {
    std::string received;
    while (received.size() < size) {
        await(POLLIN, deadline);
        REQUIRE(receiveAvailable(received, size), kInternal, "the connection was closed");
    }
    return received;
}

void Socket::await(short event, Clock::time_point deadline) const {
    pollfd one{descriptor_, event, 0};
    REQUIRE(awaitAny({&one, 1}, deadline), kInternal, "there was no answer in time");
}

} // namespace infini::ccl
