#include "infiniccl/group.h"

#include <algorithm>
#include <utility>

namespace infini::ccl {
namespace {

struct Group {
    int depth = 0;
    std::vector<Batch> batches;
};

// A plain pointer, since callers may still use the library while thread-local objects are being destroyed.
thread_local Group *openGroup = nullptr;

// Nobody else could ever complete them.
void requireOwnTransfersMatch(const Batch &batch) {
    const auto contentsOf = [&](Call::Kind kind) {
        std::vector<std::pair<Dtype, int64_t>> contents;
        for (const Call &call : batch.calls) {
            if (call.kind == kind && call.peer == batch.communicator->rank)
                contents.emplace_back(call.dtype, call.elements());
        }
        return contents;
    };
    REQUIRE(contentsOf(Call::kSend) == contentsOf(Call::kReceive), kBadParam,
            "rank {} is its own peer, which needs a send and a receive of one count and datatype in one group",
            batch.communicator->rank);
}

void issue(std::span<const Batch> batches) {
    for (const Batch &batch : batches) requireOwnTransfersMatch(batch);
    if (!batches.empty()) Backend::of(batches.front().communicator->device).issue(batches);
}

} // namespace

void startGroup() {
    if (openGroup == nullptr) openGroup = new Group;
    ++openGroup->depth;
}

void endGroup() {
    REQUIRE(openGroup != nullptr, kBadParam, "this thread has no open group");
    if (--openGroup->depth > 0) return;
    const std::unique_ptr<Group> group(std::exchange(openGroup, nullptr));
    issue(group->batches);
}

void submit(const std::shared_ptr<Communicator> &communicator, Call call) {
    validate(call, communicator->rank, communicator->ranks);
    communicator->requireHealthy();
    if (call.elements() == 0) return void(++communicator->emptyCalls);
    call.emptyBefore = communicator->emptyCalls;
    std::vector<Batch> alone;
    std::vector<Batch> &batches = openGroup != nullptr ? openGroup->batches : alone;
    REQUIRE(batches.empty() || batches.front().communicator->device == communicator->device, kBadParam,
            "the group has calls on {}, and this one is on {}", batches.front().communicator->device,
            communicator->device);
    const auto known = std::ranges::find(batches, communicator, &Batch::communicator);
    (known != batches.end() ? *known : batches.emplace_back(Batch{communicator})).calls.push_back(std::move(call));
    issue(alone);
}

} // namespace infini::ccl
