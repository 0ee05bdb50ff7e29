// The logits of a row that are still in the running, and a radix select among them.
#pragma once

#include "infiniop/devices/nvidia/cuda/math.cuh"
#include "infiniop/sort/sample/cuda/histogram.cuh"
#include "infiniop/sort/sample/cuda/row.cuh"

namespace infini::sample {

// Weights are in fixed point. Their sums are then the same in any order, so no token depends on the size of its team.
template <class Real> struct Weights {
    Real greatest, rate; // A weight is 2^(rate * (x - greatest)).
    float unit;          // What stands for 1: a power of two from 2^32 to 2^40.

    // The NaNs that infinities make here all stand for 0.
    INFINI_INLINE Real exponentOf(Real x) const { return fmin((x - greatest) * rate, Real(0)); }

    INFINI_INLINE U64 of(Real x) const { return power(exponentOf(x)); }
    INFINI_INLINE U64 power(double exponent) const { return __double2ull_rn(exp2(exponent) * unit); }
    // Word by word, since most GPUs convert to 64 bits very slowly.
    INFINI_INLINE U64 power(float exponent) const {
        const float weight = quickExp2(exponent), high = __fmaf_rz(weight, unit * 0x1p-32F, 0x1p23F);
        return U64(__float_as_uint(high) - __float_as_uint(0x1p23F)) << 32 |
               __float2uint_rn(fmaf(weight, unit, fmaf(high, -0x1p32F, 0x1p55F)));
    }
};

enum class Measure { kCount, kMass, kTies };

// Those from `least` on in a range of bins. The bins have one width and fall from the greatest logit; the last is open.
template <class T> struct Candidates {
    using Real = Wide<T>;
    using Key = KeyOf<T>;
    struct alignas(2 * sizeof(Real)) Entry {
        Real value;
        int index;
    };
    static constexpr int kCapacity = kListBytes / sizeof(Entry);

    Row<T> row;
    Weights<Real> weights = {};
    float perSpread = 0; // The reciprocal of what the bins cover.
    Real least = 0;
    int firstBin = 0, lastBin = kBins - 1;
    int listed = -1; // Unless it is negative, every block has that many entries in its list, with all the candidates.

    static INFINI_INLINE Entry *list() { return reinterpret_cast<Entry *>(dynamicShared() + kRingBytes); }

    INFINI_INLINE int binOf(Real x) const {
        const float depth = __saturatef(float(weights.greatest - x) * perSpread);
        return __float_as_uint(fmaf(depth, kBins - 1, 0x1p23F)) - __float_as_uint(0x1p23F);
    }

    // Who shares the work of forEach().
    INFINI_INLINE Team team() const { return listed >= 0 ? Team{1} : row.team; }

    // Calls visit(value, index) for this thread's share.
    template <class Visit> INFINI_INLINE void forEach(Visit visit) const {
        if (listed < 0) return forEachInRow(visit);
#pragma unroll 1
        for (int i = threadIdx.x; i < listed; i += kThreads) {
            const Entry entry = list()[i];
            if (entry.value >= least) visit(entry.value, entry.index);
        }
    }

    // A quick test of whole packs, with bounds that are a little wide, comes first.
    template <class Visit> INFINI_INLINE void forEachInRow(Visit visit) const {
        const float width = quickQuotient(1.0F / (kBins - 1), perSpread);
        const Real high = weights.greatest - (firstBin - 0.51F) * width;
        const Real low = lastBin == kBins - 1 ? least : fmax(least, weights.greatest - (lastBin + 0.51F) * width);
        row.forEachPack([&](const Pack<T> &pack, int first) {
            unsigned hits = 0;
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) {
                if (pack[i] >= low && pack[i] <= high) hits |= 1U << i;
            }
            for (; hits != 0; hits &= hits - 1) {
                const int i = __ffs(hits) - 1;
                const Real x = elementAt(pack, i);
                if (const int bin = binOf(x); bin >= firstBin && bin <= lastBin) visit(x, first + i);
            }
        });
    }
};

// Lists the candidates in every block of the team, if they fit. Returns what Candidates::listed becomes.
template <class T> __device__ __noinline__ int gather(const Candidates<T> candidates) {
    constexpr int kCapacity = Candidates<T>::kCapacity;
    __shared__ int found, counts[kMaxTeam];
    const Team team = candidates.row.team;
    auto *const all = candidates.list(), *const own = all + (team.isCluster() ? kCapacity : 0);
    team.acquire();
    if (threadIdx.x == 0) found = 0;
    __syncthreads();
    candidates.forEachInRow([&](Wide<T> x, int index) {
        if (const int at = atomicAdd(&found, 1); at < kCapacity) own[at] = {x, index};
    });
    __syncthreads();
    if (!team.isCluster()) return found <= kCapacity ? found : -1;

    if (threadIdx.x < team.size) *team.inBlock(counts + team.rank(), threadIdx.x) = found;
    team.publish();
    const int lane = threadIdx.x % 32, count = lane < team.size ? counts[lane] : 0;
    const int total = __reduce_add_sync(~0U, count);
#pragma unroll 1
    for (int rank = threadIdx.x / 32; rank < team.size && total <= kCapacity; rank += kWarps) {
        const int first = __reduce_add_sync(~0U, lane < rank ? count : 0);
        const auto *const theirs = team.inBlock(own, rank);
#pragma unroll 4
        for (int i = lane; i < counts[rank]; i += 32) all[first + i] = theirs[i];
    }
    __syncthreads();
    team.release();
    return total <= kCapacity ? total : -1;
}

template <class Key> struct Bounds {
    Key high, notLow;

    INFINI_INLINE void add(Key key) { high = max(high, key), notLow = max(notLow, Key(~key)); }
    INFINI_INLINE Bounds over(Team team) const {
        return team.allReduce(*this, [](Bounds own) { return Bounds{maxOfWarp(own.high), maxOfWarp(own.notLow)}; });
    }
};

// What a search adds up, in falling order of the keys. With kTies, it counts the candidates that equal `tied`, and a
// key is the complement of an index.
template <class T> struct Search {
    Measure measure;
    Wide<T> tied;

    INFINI_INLINE bool takes(Wide<T> x) const { return measure != Measure::kTies || x == tied; }
    INFINI_INLINE KeyOf<T> keyAt(Wide<T> x, int index) const {
        return measure == Measure::kTies ? ~KeyOf<T>(index) : keyOf(x);
    }
    INFINI_INLINE U64 amountOf(Wide<T> x, const Weights<Wide<T>> &weights) const {
        return measure == Measure::kMass ? weights.of(x) : 1;
    }
};

inline constexpr int kLanesOfEntry = 4;

// In a short list, a few lanes add up what precedes each entry.
template <class T>
INFINI_INLINE Crossing<KeyOf<T>> selectByCounting(const Candidates<T> &candidates, const Search<T> &search,
                                                  U64 target) {
    struct alignas(16) Item {
        KeyOf<T> key;
        U64 amount;
    };
    __shared__ Item items[kThreads / kLanesOfEntry];
    __shared__ Crossing<KeyOf<T>> found;
    const int own = threadIdx.x / kLanesOfEntry, part = threadIdx.x % kLanesOfEntry;
    const auto entry = candidates.list()[min(own, candidates.listed - 1)];
    const bool counts = own < candidates.listed && entry.value >= candidates.least && search.takes(entry.value);
    const Item item{search.keyAt(entry.value, entry.index),
                    counts ? search.amountOf(entry.value, candidates.weights) : 0};
    if (part == 0) items[own] = item;
    __syncthreads();
    U64 greater = 0, equal = 0;
#pragma unroll 4
    for (int i = part; i < candidates.listed && counts; i += kLanesOfEntry) {
        const Item other = items[i];
        if (other.key > item.key) greater += other.amount;
        if (other.key == item.key && i < own) equal += other.amount;
    }
    greater = reduceLanes<kLanesOfEntry>(greater, Plus());
    const U64 before = greater + reduceLanes<kLanesOfEntry>(equal, Plus());
    const bool crosses = part == 0 && before < target && target <= before + item.amount;
    if (crosses) found = {item.key, target - greater};
    return __syncthreads_or(crosses) ? found : Crossing<KeyOf<T>>{keyOf(candidates.least), target};
}

// The key at which the running total reaches the target, or if it never does one that no candidate is below. In a long
// list or a row, each round spreads the keys that are left over the bins.
template <class T>
__device__ __noinline__ Crossing<KeyOf<T>> radixSelect(const Candidates<T> candidates, const Search<T> search,
                                                       U64 target) {
    if (candidates.listed > 0 && candidates.listed <= kThreads / kLanesOfEntry)
        return selectByCounting(candidates, search, target);
    using Key = KeyOf<T>;
    __shared__ Histogram histogram;
    const Team team = candidates.team();
    Key low = 0, high = ~Key(0);
    const auto forEachLeft = [&](auto visit) {
        candidates.forEach([&](Wide<T> x, int index) {
            const Key key = search.keyAt(x, index);
            if (key >= low && key <= high && search.takes(x)) visit(key, x);
        });
    };
    while (true) {
        Bounds<Key> bounds{};
        forEachLeft([&](Key key, Wide<T> /*x*/) { bounds.add(key); });
        bounds = bounds.over(team);
        high = bounds.high, low = ~bounds.notLow;
        if (low >= high) return {high, target};

        const int shift = max(64 - __clzll(high - low) - kBinBits, 0);
        histogram.fill(team, [&] {
            forEachLeft([&](Key key, Wide<T> x) {
                histogram.add<1>({int((high - key) >> shift)}, {search.amountOf(x, candidates.weights)});
            });
        });
        const Crossing<int> crossing = histogram.find(team, target);
        target = crossing.missing;
        high -= Key(crossing.where) << shift;
        low = high - min(high - low, (Key(1) << shift) - 1);
    }
}

template <class T> __device__ __noinline__ U64 massOf(const Candidates<T> candidates) {
    U64 mass = 0;
    candidates.forEach([&](Wide<T> x, int /*index*/) { mass += candidates.weights.of(x); });
    return candidates.team().allReduce(mass, [](U64 own) { return sumOfWarp(own); });
}

} // namespace infini::sample
