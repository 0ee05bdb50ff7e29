#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <limits>

namespace infini::cpu {

// How many threads the calling thread may use now: OpenMP's setting, within its limit and the container's CPU quota.
// It is 1 inside a parallel region, and in a forked child, where OpenMP's pool no longer exists.
int threadCount();

// Below this many bytes of memory traffic for each thread, waking another one costs more than it saves.
inline constexpr int64_t kBytesPerThread = 128 << 10;

struct Work {
    int64_t count;
    int64_t grain = 1; // The fewest items worth a thread.
    int maxThreads = std::numeric_limits<int>::max();
};

// The grain of items that move this many bytes each.
constexpr int64_t grainFor(int64_t bytesPerItem) {
    return bytesPerItem < kBytesPerThread ? kBytesPerThread / bytesPerItem : 1;
}

namespace detail {
using Task = void (*)(const void *body, int64_t begin, int64_t end, int thread);
void runInParallel(Work work, Task task, const void *body);
} // namespace detail

// Calls body(begin, end, thread) on ranges that cover [0, count), with thread < maxThreads. The body must not throw.
template <class Body> void parallelFor(Work work, const Body &body) {
    if (work.count / 2 < work.grain) return body(0, work.count, 0);
    const auto task = [](const void *erased, int64_t begin, int64_t end, int thread) {
        (*static_cast<const Body *>(erased))(begin, end, thread);
    };
    detail::runInParallel(work, task, &body);
}

// The most threads that parallelFor will use on this work, for sizing scratch memory; pass it as maxThreads.
int threadsFor(Work work);

// Calls body(task, thread) for tasks of uneven sizes, which at most `threads` threads claim in order.
template <class Body> void forEachTask(int64_t tasks, int threads, const Body &body) {
    std::atomic<int64_t> claimed{0};
    parallelFor({std::min<int64_t>(tasks, threads)}, [&](int64_t /*begin*/, int64_t /*end*/, int thread) {
        for (int64_t task = claimed++; task < tasks; task = claimed++) body(task, thread);
    });
}

} // namespace infini::cpu
