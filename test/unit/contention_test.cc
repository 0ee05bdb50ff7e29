#include "infiniop/devices/cpu/contention.h"

#include <gtest/gtest.h>

namespace {

using infini::cpu::TeamAccount;
using namespace std::chrono_literals;

// A caller whose work splits evenly between two threads, on a clock of its own.
struct SimulatedCaller {
    // Returns the share of the regions that had the team. After its own half, the caller waits for `wait`, of which the
    // other thread works for `uneven`.
    double run(int regions, TeamAccount::Duration wait, TeamAccount::Duration uneven = 0us) {
        constexpr TeamAccount::Duration kHalf = 50us;
        int shared = 0;
        for (int i = 0; i < regions; ++i) {
            const TeamAccount::Duration work = 2 * kHalf + uneven;
            if (account.isResting(now)) {
                now += work;
                continue;
            }
            account.record({now, now + kHalf + wait, kHalf, account.wantsCpuTime() ? work : 0us, 2});
            now += kHalf + wait;
            ++shared;
        }
        return static_cast<double>(shared) / regions;
    }

    TeamAccount account;
    TeamAccount::Clock::time_point now{1h};
};

TEST(Contention, AnIdleMachineKeepsItsTeamThroughOddStalls) {
    SimulatedCaller caller;
    for (int i = 0; i < 100; ++i) {
        EXPECT_EQ(caller.run(3, 4ms), 1);
        EXPECT_EQ(caller.run(1000, 5us), 1);
        EXPECT_FALSE(caller.account.wantsCpuTime());
    }
}

TEST(Contention, UnevenTasksAreNoStall) { EXPECT_EQ(SimulatedCaller().run(1000, 20ms, 20ms), 1); }

TEST(Contention, StallsCostLittleAndTheTeamReturnsAfterThem) {
    SimulatedCaller caller;
    const auto start = caller.now;
    caller.run(50000, 4ms);
    EXPECT_LT(caller.now - start, 1.03 * 50000 * 100us);
    caller.run(5000, 5us);
    EXPECT_EQ(caller.run(1000, 5us), 1);
}

} // namespace
