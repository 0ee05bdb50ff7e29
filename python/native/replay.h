// Replays launches as CUDA graphs. A graph serves one set of addresses, so no tensor is copied and no result is
// overwritten. A caching allocator gives a steady loop the same few sets again and again.
#pragma once

#include "library.h"

#include <list>
#include <mutex>

namespace infini::python {

class Replays {
public:
    using Launch = std::function<void(void *stream)>;

    // Does the work of launch(stream), which depends on nothing but the addresses. They are captured when they recur.
    void run(const std::vector<char *> &addresses, int gpu, void *stream, const Launch &launch);

private:
    struct Entry {
        std::vector<char *> addresses;
        std::shared_ptr<void> graph;
    };

    std::shared_ptr<void> graphFor(const std::vector<char *> &addresses, const Launch &launch);

    std::mutex mutex_;
    std::list<Entry> entries_; // The most recently used first.
    int64_t captures_ = 0, recurrences_ = 0;
};

} // namespace infini::python
