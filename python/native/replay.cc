#include "replay.h"

#include "common/log.h"
#include "common/nvidia/context.h"

#include <algorithm>

namespace infini::python {
namespace {

// A graph cannot be launched into a capture. A driver that cannot tell gets no graphs.
bool mayBeCapturing(cuda::Stream stream) {
    const auto query = cuda::driver().streamGetCaptureInfo;
    int status = 0;
    return query == nullptr || query(stream, &status, nullptr, nullptr, nullptr, nullptr, nullptr) != cuda::kSuccess ||
           status != 0;
}

// Streams of our own, since the default one cannot be captured. The first is the capture's origin.
class Lanes {
public:
    explicit Lanes(std::span<const Branch> branches) {
        constexpr unsigned kNonBlocking = 1;
        for (size_t lane = 0; lane <= std::ranges::max(branches, {}, &Branch::first).first; ++lane) {
            cuda::Stream stream = nullptr;
            cuda::check(driver_.streamCreate(&stream, kNonBlocking), "create a stream");
            streams_.emplace_back(stream, driver_.streamDestroy);
        }
    }

    cuda::Stream origin() const { return streams_[0].get(); }

    void run(const Launches &launches) const {
        for (size_t lane = 1; lane < streams_.size(); ++lane) wait(lane, record(0));
        std::vector<Event> ends(launches.branches.size());
        for (size_t call = 0; call < ends.size(); ++call) {
            const auto &[lane, awaited] = launches.branches[call];
            for (const size_t earlier : awaited) wait(lane, ends.at(earlier));
            launches.launch(call, streams_[lane].get());
            ends[call] = record(lane);
        }
        for (size_t lane = 1; lane < streams_.size(); ++lane) wait(0, record(lane));
    }

private:
    using Event = std::shared_ptr<CUevent_st>;

    Event record(size_t lane) const {
        cuda::Event event = nullptr;
        cuda::check(driver_.eventCreate(&event, cuda::kEventDisableTiming), "create an event");
        Event owner(event, driver_.eventDestroy);
        cuda::check(driver_.eventRecord(event, streams_[lane].get()), "record an event");
        return owner;
    }

    void wait(size_t lane, const Event &event) const {
        cuda::check(driver_.streamWaitEvent(streams_[lane].get(), event.get(), 0), "wait for an event");
    }

    const cuda::Driver &driver_ = cuda::driver();
    std::vector<std::shared_ptr<CUstream_st>> streams_;
};

std::shared_ptr<void> captureGraph(const Launches &launches) {
    const cuda::Driver &driver = cuda::driver();
    const Lanes lanes(launches.branches);
    cuda::Graph graph = nullptr;
    cuda::check(driver.streamBeginCapture(lanes.origin(), cuda::kCaptureRelaxed), "begin a capture");
    try {
        lanes.run(launches);
    } catch (...) {
        if (driver.streamEndCapture(lanes.origin(), &graph) == cuda::kSuccess) driver.graphDestroy(graph);
        throw;
    }
    cuda::check(driver.streamEndCapture(lanes.origin(), &graph), "end a capture");
    const std::shared_ptr<CUgraph_st> graphOwner(graph, driver.graphDestroy);
    cuda::GraphExec executable = nullptr;
    cuda::check(driver.graphInstantiate(&executable, graph, 0), "instantiate a graph");
    log("captured a CUDA graph");
    return {executable, driver.graphExecDestroy};
}

} // namespace

void Replays::run(const std::vector<char *> &addresses, int gpu, void *stream, const Launches &launches) {
    const cuda::ScopedContext driver(cuda::primaryContext(gpu));
    const auto target = static_cast<cuda::Stream>(stream);
    const std::shared_ptr<void> graph = mayBeCapturing(target) ? nullptr : graphFor(addresses, launches);
    if (!graph) {
        for (size_t call = 0; call < launches.branches.size(); ++call) launches.launch(call, stream);
        return;
    }
    cuda::check(driver->graphLaunch(static_cast<cuda::GraphExec>(graph.get()), target), "launch a graph");
}

std::shared_ptr<void> Replays::graphFor(const std::vector<char *> &addresses, const Launches &launches) {
    constexpr int kMostKept = 16;
    constexpr int kRecurrencesPerCapture = 16; // Bounds what is lost on addresses that recur only briefly.
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(entries_, addresses, &Entry::addresses);
    if (found == entries_.end()) {
        entries_.push_front({addresses});
        if (entries_.size() > kMostKept) entries_.pop_back();
        return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found);
    ++recurrences_;
    if (!found->graph && captures_ < kMostKept + recurrences_ / kRecurrencesPerCapture) {
        found->graph = captureGraph(launches);
        ++captures_;
    }
    return found->graph;
}

} // namespace infini::python
