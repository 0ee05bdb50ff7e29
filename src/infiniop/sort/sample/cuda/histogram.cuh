// A histogram of 64-bit amounts in shared memory. Each block of a team has its own, and a search adds them up.
#pragma once

#include "infiniop/sort/sample/cuda/team.cuh"

namespace infini::sample {

inline constexpr int kBinBits = 10;
inline constexpr int kBins = 1 << kBinBits;

// Where a running total reaches its target, and what it still lacks on coming there.
template <class Where> struct Crossing {
    Where where;
    U64 missing;
};

class Histogram {
public:
    // `addAll` calls add(). Since the last search by a cluster, that has had another exchange.
    template <class AddAll> INFINI_INLINE void fill(Team team, AddAll addAll) {
#pragma unroll
        for (int bin = 0; bin < kBins; bin += kThreads) lows_[bin + threadIdx.x] = highs_[bin + threadIdx.x] = 0;
        __syncthreads();
        addAll();
        __syncthreads();
        sumGroups(team);
    }

    // Shared memory has no fast 64-bit addition, so the words go separately. A branch around an atomic costs more than
    // adding 0, which each lane does in a bank of its own.
    template <int kCount> INFINI_INLINE void add(const int (&bins)[kCount], const U64 (&amounts)[kCount]) {
        const auto addTo = [](U32 *words, int bin, U32 amount) {
            return atomicAdd(words + (amount != 0 ? bin : threadIdx.x % 32), amount);
        };
        U32 before[kCount];
#pragma unroll
        for (int i = 0; i < kCount; ++i) before[i] = addTo(lows_, bins[i], U32(amounts[i]));
#pragma unroll
        for (int i = 0; i < kCount; ++i) addTo(highs_, bins[i], U32((amounts[i] + before[i]) >> 32));
    }
    INFINI_INLINE void count(int bin) { atomicAdd(lows_ + bin, 1U); }

    INFINI_INLINE U64 total() const { return running_[31]; }

    // A target beyond the total stands for the total.
    __device__ __noinline__ Crossing<int> find(Team team, U64 target) {
        __builtin_assume(__isShared(this));
        if (threadIdx.x < 32) {
            target = min(target, total());
            const int group = __ffs(__ballot_sync(~0U, running_[threadIdx.x] >= target)) - 1;
            const int bin = 32 * group + threadIdx.x;
            const U64 own = overTeam(team, [&](const Histogram &h) { return h.amountAt(bin); });
            const U64 running = runningSumOfLanes(own) + (group > 0 ? running_[group - 1] : 0);
            if (threadIdx.x == __ffs(__ballot_sync(~0U, running >= target)) - 1)
                found_ = {bin, target - (running - own)};
        }
        __syncthreads();
        return found_; // A barrier precedes the next search.
    }

private:
    __device__ __noinline__ void sumGroups(Team team) {
        __builtin_assume(__isShared(this));
        if (team.isCluster()) team.acquire();
#pragma unroll
        for (int bin = 0; bin < kBins; bin += kThreads) {
            const U64 sum = sumOfWarp(amountAt(bin + threadIdx.x));
            if (threadIdx.x % 32 == 0) groups_[(bin + threadIdx.x) / 32] = sum;
        }
        team.publish();
        if (threadIdx.x < 32) {
            running_[threadIdx.x] =
                runningSumOfLanes(overTeam(team, [](const Histogram &h) { return h.groups_[threadIdx.x]; }));
        }
        team.release();
        __syncthreads();
    }

    INFINI_INLINE U64 amountAt(int bin) const { return U64(highs_[bin]) << 32 | lows_[bin]; }

    template <class Read> INFINI_INLINE U64 overTeam(Team team, Read read) {
        if (!team.isCluster()) return read(*this);
        U64 sum = 0;
#pragma unroll 1
        for (int first = 0; first < team.size; first += 8) {
            U64 amounts[8];
#pragma unroll
            for (int i = 0; i < 8; ++i) amounts[i] = read(*team.inBlock(this, (first + i) & (team.size - 1)));
#pragma unroll
            for (int i = 0; i < 8; ++i) sum += i < team.size ? amounts[i] : 0;
        }
        return sum;
    }

    U32 lows_[kBins], highs_[kBins];
    U64 groups_[32], running_[32]; // Of 32 bins each: the block's sums, and the team's running total.
    Crossing<int> found_;
};

} // namespace infini::sample
