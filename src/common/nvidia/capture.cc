#include "common/nvidia/capture.h"

#include <atomic>
#include <tuple>
#include <utility>

namespace infini::cuda {
namespace {

struct GraphShare {
    std::shared_ptr<const void> resource;
    GraphShare *next = nullptr;
};

std::atomic<GraphShare *> retiredShares = nullptr;

void retire(void *userData) {
    auto *share = static_cast<GraphShare *>(userData);
    while (!retiredShares.compare_exchange_weak(share->next, share)) {
    }
}

} // namespace

bool shareWithGraph(Stream stream, const std::shared_ptr<const void> &resource) {
    const Driver &api = driver();
    if (stream == nullptr || api.streamGetCaptureInfo == nullptr) return false; // The legacy stream never captures.
    int status = 0;
    Graph graph = nullptr;
    check(api.streamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr), "query the stream");
    if (status != kCaptureActive) return false;

    auto share = std::make_unique<GraphShare>(GraphShare{resource});
    UserObject object = nullptr;
    check(api.userObjectCreate(&object, share.get(), retire, 1, kUserObjectNoSync), "make a graph's user object");
    std::ignore = share.release();
    check(api.graphRetainUserObject(graph, object, 1, kUserObjectMove), "give a graph its user object");
    return true;
}

void releaseFromDestroyedGraphs() {
    for (GraphShare *share = retiredShares.exchange(nullptr); share != nullptr;)
        delete std::exchange(share, share->next);
}

} // namespace infini::cuda
