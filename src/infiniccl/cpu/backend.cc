// The collectives as direct exchanges. Each element is reduced by one rank, in rank order, so all get the same bits.
#include "common/arithmetic.h"
#include "infiniccl/communicator.h"
#include "infiniccl/cpu/combine.h"
#include "infiniccl/cpu/mesh.h"

#include <algorithm>
#include <cstring>
#include <future>

namespace infini::ccl {
namespace {

// Calls that do not match never meet, so they time out instead of mixing their data.
uint64_t tagOf(const Call &call) {
    if (call.isTransfer()) return mixed(mixed(0, Call::kSend), call.dtype);
    // A rank whose count alone was 0 would otherwise answer with its next call.
    uint64_t tag = mixed(1, call.emptyBefore);
    for (const int value : {int{call.kind}, int{call.dtype}, int{call.reduction}, call.peer}) tag = mixed(tag, value);
    for (const int64_t start : call.starts) tag = mixed(tag, start);
    return tag;
}

class GlooCommunicator final : public Communicator {
public:
    explicit GlooCommunicator(const Member &member) : Communicator(member), mesh_(member) {
        for (int step = 1; step < ranks; ++step) peers_.push_back((rank + step) % ranks); // Not all start with rank 0.
    }

    void run(std::span<const Call> calls) {
        const std::lock_guard lock(running_);
        const PipeSignalShield shield;
        requireHealthy();
        try {
            Transfers transfers = startTransfers(calls);
            for (const Call &call : calls) {
                if (call.kind == Call::kAllReduce) allReduce(call);
                if (call.kind == Call::kBroadcast) broadcast(call);
                if (call.kind == Call::kAllGather) allGather(call);
                if (call.kind == Call::kReduceScatter) reduceParts(call, call.target, false);
            }
            mesh_.complete(transfers);
        } catch (const std::exception &error) {
            mesh_.close();
            markFailed(error.what());
            throw;
        }
    }

private:
    Transfers startTransfers(std::span<const Call> calls) const {
        Transfers transfers;
        auto ownSend = calls.begin();
        for (const Call &call : calls) {
            const int64_t bytes = call.bytesOf(call.elements());
            if (call.kind == Call::kSend && call.peer != rank) {
                mesh_.send(transfers, call.peer, tagOf(call), call.source, bytes);
            } else if (call.kind == Call::kReceive && call.peer != rank) {
                mesh_.receive(transfers, call.peer, tagOf(call), call.target, bytes);
            } else if (call.kind == Call::kReceive) {
                while (ownSend->kind != Call::kSend || ownSend->peer != rank) ++ownSend;
                std::memmove(call.target, ownSend++->source, bytes);
            }
        }
        return transfers;
    }

    void broadcast(const Call &call) const {
        const int64_t bytes = call.bytesOf(call.elements());
        Transfers transfers;
        if (call.peer == rank) {
            for (const int peer : peers_) mesh_.send(transfers, peer, tagOf(call), call.source, bytes);
            if (call.target != call.source) std::memcpy(call.target, call.source, bytes);
        } else {
            mesh_.receive(transfers, call.peer, tagOf(call), call.target, bytes);
        }
        mesh_.complete(transfers);
    }

    void allGather(const Call &call) const {
        const auto partOf = [&](int owner) { return advance(call.target, call.bytesOf(call.starts[owner])); };
        const int64_t ownBytes = call.bytesOf(call.countOf(rank));
        const uint64_t tag = tagOf(call);
        Transfers transfers;
        for (const int peer : peers_) {
            mesh_.receive(transfers, peer, tag, partOf(peer), call.bytesOf(call.countOf(peer)));
            mesh_.send(transfers, peer, tag, call.source, ownBytes);
        }
        if (ownBytes > 0 && partOf(rank) != call.source) std::memcpy(partOf(rank), call.source, ownBytes);
        mesh_.complete(transfers);
    }

    void allReduce(const Call &call) {
        // Up to here, saving a round trip is worth every rank's reducing everything.
        constexpr int64_t kFewBytes = 64 << 10;
        if (call.bytesOf(call.elements()) > kFewBytes / ranks) {
            Call inParts = call;
            inParts.starts.resize(ranks + 1);
            for (int owner = 0; owner <= ranks; ++owner)
                inParts.starts[owner] = std::min(owner * ceilDiv(call.elements(), ranks), call.elements());
            return reduceParts(inParts, advance(call.target, call.bytesOf(inParts.starts[rank])), true);
        }
        const int64_t bytes = call.bytesOf(call.elements());
        const std::vector<const void *> inputs = inputsWith(call.source, 0, bytes);
        Transfers transfers;
        for (const int peer : peers_) {
            mesh_.receive(transfers, peer, tagOf(call), const_cast<void *>(inputs[peer]), bytes);
            mesh_.send(transfers, peer, tagOf(call), call.source, bytes);
        }
        mesh_.complete(transfers);
        combine(call.target, inputs, call.elements(), call.dtype, call.reduction);
    }

    // Reduces this rank's part into `result`, a piece at a time while the next one arrives. With `shares`, each piece
    // then goes to all ranks. That is safe in place: a rank shares a piece only when it has everyone's input for it.
    void reduceParts(const Call &call, void *result, bool shares) {
        const int64_t pieceBytes = roundUp(kScratchBytes / 2 / ranks, sizeof(int64_t));
        const uint64_t inputTag = mixed(tagOf(call), 1), resultTag = mixed(tagOf(call), 2);
        const auto offsetOf = [&](int owner, int64_t piece) {
            return call.bytesOf(call.starts[owner]) + piece * pieceBytes;
        };
        const auto bytesOf = [&](int owner, int64_t piece) {
            return std::clamp<int64_t>(call.bytesOf(call.countOf(owner)) - piece * pieceBytes, 0, pieceBytes);
        };
        int64_t pieces = 0;
        for (int owner = 0; owner < ranks; ++owner)
            pieces = std::max(pieces, ceilDiv(call.bytesOf(call.countOf(owner)), pieceBytes));

        std::vector<const void *> inputs[2];
        Transfers arriving[2], shared[2];
        const auto request = [&](int64_t piece) {
            inputs[piece % 2] = inputsWith(advance(call.source, offsetOf(rank, piece)), piece % 2, pieceBytes);
            for (const int peer : peers_) {
                mesh_.receive(arriving[piece % 2], peer, inputTag, const_cast<void *>(inputs[piece % 2][peer]),
                              bytesOf(rank, piece));
                mesh_.send(arriving[piece % 2], peer, inputTag, advance(call.source, offsetOf(peer, piece)),
                           bytesOf(peer, piece));
            }
        };
        request(0);
        for (int64_t piece = 0; piece < pieces; ++piece) {
            if (piece + 1 < pieces) request(piece + 1);
            mesh_.complete(arriving[piece % 2]);
            const int64_t bytes = bytesOf(rank, piece);
            void *reduced = bytes > 0 ? advance(result, piece * pieceBytes) : nullptr;
            combine(reduced, inputs[piece % 2], bytes / sizeOf(call.dtype), call.dtype, call.reduction);
            if (!shares) continue;
            mesh_.complete(shared[piece % 2]);
            for (const int peer : peers_) {
                mesh_.receive(shared[piece % 2], peer, resultTag, advance(call.target, offsetOf(peer, piece)),
                              bytesOf(peer, piece));
                mesh_.send(shared[piece % 2], peer, resultTag, reduced, bytes);
            }
        }
        for (Transfers &transfers : shared) mesh_.complete(transfers);
    }

    // By rank: our own input, and room for each peer's in one of the two halves of the scratch memory.
    std::vector<const void *> inputsWith(const void *own, int64_t half, int64_t bytes) {
        std::vector<const void *> inputs(ranks, own);
        for (const int peer : peers_) inputs[peer] = advance(scratch_.get(), (half * ranks + peer) * bytes);
        return inputs;
    }

    static constexpr int64_t kScratchBytes = 4 << 20;

    std::mutex running_;
    std::vector<int> peers_;
    std::unique_ptr<int64_t[]> scratch_{new int64_t[kScratchBytes / sizeof(int64_t) + size_t{2} * kMostRanks]};
    Mesh mesh_;
};

// Each further communicator gets a thread, since they may be waiting for each other.
void issueOnCpu(std::span<const Batch> batches) {
    const auto run = [](const Batch &batch) { static_cast<GlooCommunicator &>(*batch.communicator).run(batch.calls); };
    std::vector<std::future<void>> others;
    for (const Batch &batch : batches.subspan(1))
        others.push_back(std::async(std::launch::async, run, std::cref(batch)));
    run(batches.front());
    for (std::future<void> &other : others) other.get();
}

std::shared_ptr<Communicator> joinOnCpu(const Member &member) { return std::make_shared<GlooCommunicator>(member); }

} // namespace

constexpr Backend kCpuBackend{[](int /*id*/) {}, joinOnCpu, issueOnCpu};
const Registration kCpuRegistration(toString(INFINI_DEVICE_CPU), kCpuBackend);

} // namespace infini::ccl
