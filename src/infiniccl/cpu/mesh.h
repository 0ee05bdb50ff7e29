// Gloo's TCP connections between every two ranks.
#pragma once

#include "infiniccl/rendezvous.h"

#include <csignal>
#include <memory>

namespace gloo::transport {
class Context;
class Device;
class UnboundBuffer;
} // namespace gloo::transport

namespace infini::ccl {

// Gloo's writes to a dead peer would raise SIGPIPE, which ends most programs. A thread needs this to use a Mesh.
class PipeSignalShield {
public:
    PipeSignalShield();
    ~PipeSignalShield();
    PipeSignalShield(const PipeSignalShield &) = delete;
    PipeSignalShield &operator=(const PipeSignalShield &) = delete;

private:
    sigset_t pipe_{}, before_{};
};

// Sends and receives that are under way.
class Transfers {
public:
    Transfers();
    Transfers(Transfers &&) noexcept;
    Transfers &operator=(Transfers &&) noexcept;
    ~Transfers();

private:
    friend class Mesh;
    struct Transfer {
        std::unique_ptr<gloo::transport::UnboundBuffer> buffer;
        int peer;
        bool sends;
    };
    std::vector<Transfer> all_;
};

class Mesh {
public:
    explicit Mesh(const Member &member);

    // A send meets the peer's earliest receive that has the same tag and size. Both do nothing for 0 bytes.
    void send(Transfers &transfers, int peer, uint64_t tag, const void *data, int64_t bytes) const;
    void receive(Transfers &transfers, int peer, uint64_t tag, void *data, int64_t bytes) const;
    void complete(Transfers &transfers) const;

    // Fails the transfers of all peers at once, so that they need not time out.
    void close() const;

private:
    void start(Transfers &transfers, bool sends, int peer, uint64_t tag, void *data, int64_t bytes) const;

    std::shared_ptr<gloo::transport::Device> device_;
    std::shared_ptr<gloo::transport::Context> context_;
};

// Folds a number into a tag.
constexpr uint64_t mixed(uint64_t tag, uint64_t value) {
    const uint64_t product = (tag ^ value) * 0x9E3779B97F4A7C15;
    return product ^ product >> 32;
}

} // namespace infini::ccl
