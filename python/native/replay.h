// Replays launches as CUDA graphs. A graph serves one set of addresses, so no tensor is copied and no result is
// overwritten. A caching allocator gives a steady loop the same few sets again and again.
#pragma once

#include "library.h"

#include <list>
#include <mutex>

namespace infini::python {

// A call's lane, which is a stream of the capture, and the earlier calls in other lanes that it waits for.
using Branch = std::pair<size_t, std::vector<size_t>>;

struct Launches {
    std::span<const Branch> branches;
    std::function<void(size_t call, void *stream)> launch;
};

class Replays {
public:
    // Does the work of the launches, which depends on nothing but the addresses. They are captured when those recur.
    void run(const std::vector<char *> &addresses, int gpu, void *stream, const Launches &launches);

private:
    struct Entry {
        std::vector<char *> addresses;
        std::shared_ptr<void> graph;
    };

    std::shared_ptr<void> graphFor(const std::vector<char *> &addresses, const Launches &launches);

    std::mutex mutex_;
    std::list<Entry> entries_; // The most recently used first.
    int64_t captures_ = 0, recurrences_ = 0;
};

} // namespace infini::python
