// Notices when other work keeps a team's threads off their cores. Every parallel region then waits a time slice for one
// of them, and the calling thread alone is many times faster.
#pragma once

#include <algorithm>
#include <chrono>

namespace infini::cpu {

// Keeps the balance of the time that a team has saved and lost. When that runs out, the team rests for a while.
class TeamAccount {
public:
    using Clock = std::chrono::steady_clock;
    using Duration = std::chrono::nanoseconds;

    struct Region {
        Clock::time_point start, end;
        Duration callerWork; // In its tasks, by the clock.
        Duration cpuWork;    // In all threads' tasks, if wantsCpuTime().
        int threads;
    };

    bool isResting(Clock::time_point now) const { return now < restsUntil_; }
    // Only CPU time tells a preempted thread from one with a longer task, but reading it takes a system call.
    bool wantsCpuTime() const { return watchedRegions_ > 0; }

    void record(const Region &region) {
        const Duration elapsed = region.end - region.start;
        if (elapsed - region.callerWork < kStall) {
            balance_ += std::max(region.callerWork * region.threads - elapsed, Duration(0));
            watchedRegions_ -= wantsCpuTime() ? 1 : 0;
        } else {
            if (wantsCpuTime()) balance_ += std::max(region.cpuWork, region.callerWork) - elapsed;
            watchedRegions_ = kWatchedRegions;
        }
        if (balance_ >= kLargestBalance) {
            balance_ = kLargestBalance;
            rest_ = kShortestRest;
        } else if (balance_ < Duration(0)) {
            balance_ = Duration(0);
            restsUntil_ = region.end + rest_;
            rest_ = std::min(2 * rest_, kLongestRest);
        }
    }

private:
    // More than it takes to wake a thread, and less than a time slice.
    static constexpr Duration kStall = std::chrono::microseconds(500);
    // Enough for the stalls that an idle machine has now and then.
    static constexpr Duration kLargestBalance = std::chrono::milliseconds(12);
    // Each try after a rest may cost a time slice.
    static constexpr Duration kShortestRest = std::chrono::milliseconds(30), kLongestRest = 16 * kShortestRest;
    static constexpr int kWatchedRegions = 256;

    Duration balance_ = kLargestBalance, rest_ = kShortestRest;
    Clock::time_point restsUntil_;
    int watchedRegions_ = 0;
};

} // namespace infini::cpu
