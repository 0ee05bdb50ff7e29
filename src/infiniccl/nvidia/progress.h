#pragma once

#include "common/nvidia/driver.h"
#include "infiniccl/network.h"

#include <array>
#include <atomic>
#include <memory>
#include <vector>

namespace infini::ccl {

// Finds calls that never end. A call sets a word of page-locked memory as it starts and clears it as it ends, on the
// host and again in its stream; the watcher turns a set word into a seen one, which stays until the call ends. Unlike
// events, that also works each time a graph is replayed.
class Progress {
public:
    // The context is current for these two.
    explicit Progress(cuda::Context context);
    void markStream(void *stream, bool isBusy); // By one thread at a time.

    // What a graph that captured a mark goes on writing to.
    std::shared_ptr<const void> memory() const { return words_; }

    void markHost(bool isBusy) const { word(kWords - 1) = isBusy ? kBusy : kIdle; }

    // Whether a call that has returned is still under way on its stream, and none is being made.
    bool isBusyOnlyOnStreams() const;
    // For one thread, from time to time: how long the oldest call that is under way has been seen so.
    Clock::duration longestWait();

private:
    static constexpr size_t kWords = 62; // A prime number for the streams, and one for the host.
    enum State : uint32_t { kIdle, kBusy, kSeen };

    std::atomic_ref<uint32_t> word(size_t index) const { return std::atomic_ref(words_.get()[index]); }

    std::shared_ptr<uint32_t[]> words_;
    std::vector<void *> streams_; // The first ones, which have a word each. Any later ones share those.
    std::array<Clock::time_point, kWords> seenAt_{};
};

} // namespace infini::ccl
