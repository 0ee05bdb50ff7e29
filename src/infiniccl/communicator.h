#pragma once

#include "common/registry.h"
#include "infiniccl/call.h"
#include "infiniccl/rendezvous.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <span>

namespace infini::ccl {

// One rank. Each back end derives from it.
class Communicator {
public:
    explicit Communicator(const Member &member)
        : device(member.invitation.device), rank(member.rank), ranks(member.ranks), timeout(member.timeout) {}
    virtual ~Communicator() = default;

    // Once the ranks may be out of step, nothing more can be trusted. The first cause is kept, and only for
    // that does this return true.
    bool markFailed(const std::string &cause);
    void requireHealthy() const;

    const infiniDevice_t device;
    const int rank, ranks;
    const Milliseconds timeout;
    std::atomic<uint64_t> emptyCalls = 0;

private:
    mutable std::mutex mutex_;
    std::string failure_;
};

// A group's calls on one communicator, in order.
struct Batch {
    std::shared_ptr<Communicator> communicator;
    std::vector<Call> calls;
};

// A service in the registry.
struct Backend {
    static const Backend &of(infiniDevice_t device);

    // Throws what join() would for that device alone, so that no other rank waits in vain.
    void (*requireDevice)(int id);
    std::shared_ptr<Communicator> (*join)(const Member &member);
    // Starts all batches together.
    void (*issue)(std::span<const Batch> batches);
};

} // namespace infini::ccl
