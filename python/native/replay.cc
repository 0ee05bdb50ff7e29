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

// On a stream of its own, since the default one cannot be captured.
std::shared_ptr<void> captureGraph(const Replays::Launch &launch) {
    constexpr unsigned kNonBlocking = 1;
    const cuda::Driver &driver = cuda::driver();
    cuda::Stream stream = nullptr;
    cuda::check(driver.streamCreate(&stream, kNonBlocking), "create a stream");
    const std::shared_ptr<CUstream_st> streamOwner(stream, driver.streamDestroy);
    const auto endCapture = [&] {
        cuda::Graph graph = nullptr;
        driver.streamEndCapture(stream, &graph);
        return std::unique_ptr<CUgraph_st, decltype(driver.graphDestroy)>(graph, driver.graphDestroy);
    };
    cuda::check(driver.streamBeginCapture(stream, cuda::kCaptureRelaxed), "begin a capture");
    try {
        launch(stream);
    } catch (...) {
        endCapture();
        throw;
    }
    cuda::GraphExec executable = nullptr;
    cuda::check(driver.graphInstantiate(&executable, endCapture().get(), 0), "instantiate a graph");
    log("captured a CUDA graph");
    return {executable, driver.graphExecDestroy};
}

} // namespace

void Replays::run(const std::vector<char *> &addresses, int gpu, void *stream, const Launch &launch) {
    const cuda::ScopedContext driver(cuda::primaryContext(gpu));
    const auto target = static_cast<cuda::Stream>(stream);
    const std::shared_ptr<void> graph = mayBeCapturing(target) ? nullptr : graphFor(addresses, launch);
    if (!graph) return launch(stream);
    cuda::check(driver->graphLaunch(static_cast<cuda::GraphExec>(graph.get()), target), "launch a graph");
}

std::shared_ptr<void> Replays::graphFor(const std::vector<char *> &addresses, const Launch &launch) {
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
        found->graph = captureGraph(launch);
        ++captures_;
    }
    return found->graph;
}

} // namespace infini::python
