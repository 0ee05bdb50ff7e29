#include "infiniccl/cpu/mesh.h"

#include "common/error.h"

#include <dlfcn.h>
#include <gloo/transport/context.h>
#include <gloo/transport/tcp/device.h>

#include <cstring>

namespace infini::ccl {
namespace {

// libtorch exports a Gloo of its own, whose classes have other layouts.
void requireOurGloo() {
    Dl_info info{};
    dladdr(reinterpret_cast<void *>(&gloo::transport::tcp::CreateDevice), &info);
    REQUIRE(info.dli_fname == nullptr || std::strstr(info.dli_fname, "libtorch") == nullptr, kUnsupportedDevice,
            "{} hides the Gloo that we were built with, so collectives on the CPU cannot run beside it",
            info.dli_fname);
}

template <class Step> void withPeer(int peer, const Step &step) {
    try {
        step();
    } catch (const std::exception &error) {
        fail(kInternal, "rank {} is gone, is late or made another call ({})", peer, error.what());
    }
}

} // namespace

PipeSignalShield::PipeSignalShield() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
}

PipeSignalShield::~PipeSignalShield() {
    if (sigismember(&before_, SIGPIPE) != 0) return;
    const timespec noWait{};
    sigtimedwait(&pipe_, nullptr, &noWait);
    pthread_sigmask(SIG_UNBLOCK, &pipe_, nullptr);
}

Transfers::Transfers() = default;
Transfers::Transfers(Transfers &&) noexcept = default;
Transfers &Transfers::operator=(Transfers &&) noexcept = default;
Transfers::~Transfers() = default;

// Gloo takes whoever connects first. So a card has a password beside each address, and the peer must repeat it.
Mesh::Mesh(const Member &member) {
    requireOurGloo();
    const PipeSignalShield shield; // Gloo's thread inherits it.
    gloo::transport::tcp::attr where;
    where.iface = member.interface.name;
    where.ai_family = member.interface.address.any.sa_family;
    device_ = gloo::transport::tcp::CreateDevice(where);
    context_ = device_->createContext(member.rank, member.ranks);
    context_->setTimeout(member.timeout);

    std::vector<int> peers;
    std::vector<Secret> passwords;
    std::string card;
    for (int peer = 0; peer < member.ranks; ++peer) {
        if (peer == member.rank) continue;
        peers.push_back(peer);
        const std::vector<char> address = context_->createPair(peer)->address().bytes();
        card.append(passwords.emplace_back(randomSecret()).data(), sizeof(Secret))
            .append(address.data(), address.size());
    }
    const std::vector<std::string> cards = member.exchange(card);

    std::vector<Secret> repeated(peers.size());
    Transfers proofs;
    for (size_t i = 0; i < peers.size(); ++i) {
        const int peer = peers[i];
        REQUIRE(cards[peer].size() == card.size(), kBadParam, "rank {} has another version of Gloo", peer);
        const size_t entryBytes = card.size() / peers.size();
        const char *entry = cards[peer].data() + (member.rank - (member.rank > peer ? 1 : 0)) * entryBytes;
        withPeer(peer, [&] { context_->getPair(peer)->connect({entry + sizeof(Secret), entry + entryBytes}); });
        send(proofs, peer, 0, entry, sizeof(Secret));
        receive(proofs, peer, 0, repeated[i].data(), sizeof(Secret));
    }
    complete(proofs);
    for (size_t i = 0; i < peers.size(); ++i)
        REQUIRE(isSameSecret(repeated[i], passwords[i]), kInternal, "a stranger connected in place of rank {}",
                peers[i]);
}

void Mesh::send(Transfers &transfers, int peer, uint64_t tag, const void *data, int64_t bytes) const {
    start(transfers, true, peer, tag, const_cast<void *>(data), bytes);
}

void Mesh::receive(Transfers &transfers, int peer, uint64_t tag, void *data, int64_t bytes) const {
    start(transfers, false, peer, tag, data, bytes);
}

void Mesh::start(Transfers &transfers, bool sends, int peer, uint64_t tag, void *data, int64_t bytes) const {
    if (bytes == 0) return;
    transfers.all_.push_back({context_->createUnboundBuffer(data, bytes), peer, sends});
    gloo::transport::UnboundBuffer &buffer = *transfers.all_.back().buffer;
    const uint64_t slot = mixed(tag, bytes); // Gloo would abort the process on a message that is too long.
    withPeer(peer, [&] { sends ? buffer.send(peer, slot) : buffer.recv(peer, slot); });
}

void Mesh::complete(Transfers &transfers) const {
    for (const Transfers::Transfer &transfer : transfers.all_) {
        const Milliseconds timeout = context_->getTimeout();
        withPeer(transfer.peer,
                 [&] { transfer.sends ? transfer.buffer->waitSend(timeout) : transfer.buffer->waitRecv(timeout); });
    }
    transfers.all_.clear();
}

void Mesh::close() const {
    for (int peer = 0; peer < context_->size; ++peer) {
        if (peer != context_->rank) context_->getPair(peer)->close();
    }
}

} // namespace infini::ccl
