#include "infiniop/devices/cpu/parallel.h"

#include "infiniop/core/quota.h"
#include "infiniop/devices/cpu/contention.h"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <ctime>

namespace infini::cpu {
namespace {

std::atomic<bool> forked{false};

// At load, so that it also covers a pool that PyTorch starts before our first call.
[[gnu::constructor]] void watchForFork() {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
}

int64_t cpuNanoseconds() {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

} // namespace

int threadCount() {
    static const int quota =
        readCpuQuota("/proc/self/cgroup", "/sys/fs/cgroup").value_or(std::numeric_limits<int>::max());
    if (forked.load(std::memory_order_relaxed) || omp_in_parallel() != 0) return 1;
    if (omp_get_max_active_levels() == 0) return 1;
    return std::min({omp_get_max_threads(), omp_get_thread_limit(), quota});
}

int threadsFor(Work work) {
    const int64_t useful = std::min<int64_t>(work.count / work.grain, work.maxThreads);
    return useful < 2 ? 1 : static_cast<int>(std::min<int64_t>(useful, threadCount()));
}

void detail::runInParallel(Work work, Task task, const void *body) {
    const int threads = threadsFor(work);
    if (threads == 1) return task(body, 0, work.count, 0);

    // Small work gets one range a thread, so that successive operators find their data in the same core's cache.
    // Large work gets several, claimed on demand, which evens out uneven items and busy cores.
    constexpr int64_t kRangesPerThread = 8;
    const int64_t grainsPerThread = work.count / work.grain / threads;
    const int64_t ranges = threads * (grainsPerThread >= kRangesPerThread ? kRangesPerThread : 1);
    const auto start = [&](int64_t range) {
        return work.count / ranges * range + std::min(range, work.count % ranges);
    };

    using Clock = TeamAccount::Clock;
    thread_local TeamAccount account; // Each calling thread has a team of its own.
    TeamAccount::Region region{.start = Clock::now(), .threads = threads};
    if (account.isResting(region.start)) { // The same ranges, so that no result changes.
        for (int64_t range = 0; range < ranges; ++range)
            task(body, start(range), start(range + 1), static_cast<int>(range % threads));
        return;
    }

    // Always the whole team: GCC's OpenMP destroys and recreates threads whenever the team's size changes.
    std::atomic<int64_t> claimed{0};
    std::atomic<int64_t> cpuWork{0};
    const bool readsCpuTime = account.wantsCpuTime();
#pragma omp parallel num_threads(threadCount())
    if (const int thread = omp_get_thread_num(), active = std::min(threads, omp_get_num_threads()); thread < active) {
        const Clock::time_point began = thread == 0 ? Clock::now() : region.start;
        const int64_t cpuBefore = readsCpuTime ? cpuNanoseconds() : 0;
        for (int64_t range = thread; range < ranges; range = active + claimed++)
            task(body, start(range), start(range + 1), thread);
        if (readsCpuTime) cpuWork += cpuNanoseconds() - cpuBefore;
        if (thread == 0) region.callerWork = Clock::now() - began;
    }
    region.end = Clock::now();
    region.cpuWork = TeamAccount::Duration(cpuWork);
    account.record(region);
}

} // namespace infini::cpu
