// Read by the host and by NVRTC.
#pragma once

#include "common/indices-device.h"
#include "common/reals-device.h"

#ifndef __CUDACC_RTC__
#include <cmath>
#endif

namespace infini::routing {

// Kernels keep a few words for each expert in shared memory.
inline constexpr int kMostExperts = 8192;

enum class Scoring : int { kSigmoid, kSoftmax };

struct ChoiceArgs {
    float *weights;
    int *indices;
    const void *logits;
    const float *bias; // Or null
    int topk;          // Without the shared experts
    bool normalises;
    float factor = 1;
};

// Each token takes the experts whose score plus bias is greatest. Scores saturate and underflow, so of equal ones it
// takes that with the greater logit, and then the first. logitOf(expert) reads the token's logits.
struct Choice {
    using Args = ChoiceArgs;
    // Chosen scores with a smaller sum may have underflowed, although their shares of it have not.
    static constexpr float kLeastTotal = 0x1p-40F;

    long long tokens, pitch;
    int experts;
    Scoring scoring;
    float cap = 0; // Of the logits, unless it is 0.
    int groups = 1, keptGroups = 1;
    float epsilon = 0;      // Added to the sum that normalises.
    int shared = 0;         // Further experts that every token has.
    float sharedWeight = 0; // Not multiplied by the factor.

    int groupSize() const { return experts / groups; }

    // By the sum of its two best. Neighbouring groups start at other members, which lie in other banks.
    unsigned keyOfGroup(const float *biased, int group) const {
        const int size = groupSize();
        float best = floatOfBits(0xFF800000), second = best;
        for (int i = 0, member = group % size; i < size; ++i, member = member + 1 < size ? member + 1 : 0) {
            const float score = biased[group * size + member];
            const float lesser = score > best ? best : score;
            second = lesser > second ? lesser : second;
            best = score > best ? score : best;
        }
        return orderedKeyOf(size > 1 ? best + second : best);
    }

    template <class LogitOf> unsigned keyOfBestLogit(int group, const LogitOf &logitOf) const {
        unsigned best = 0;
        for (int e = group * groupSize(); e < (group + 1) * groupSize(); ++e)
            best = orderedKeyOf(logitOf(e)) > best ? orderedKeyOf(logitOf(e)) : best;
        return best;
    }

    template <class LogitOf> bool keeps(const unsigned *groupKeys, int group, const LogitOf &logitOf) const {
        int better = 0, equal = 0;
        for (int other = 0; other < groups; ++other) {
            better += groupKeys[other] > groupKeys[group] ? 1 : 0;
            equal += groupKeys[other] == groupKeys[group] ? 1 : 0;
        }
        if (better >= keptGroups || better + equal <= keptGroups) return better < keptGroups;
        const unsigned own = keyOfBestLogit(group, logitOf);
        for (int other = 0; other < groups; ++other) {
            if (groupKeys[other] != groupKeys[group]) continue;
            const unsigned key = keyOfBestLogit(other, logitOf);
            better += key > own || (key == own && other < group) ? 1 : 0;
        }
        return better < keptGroups;
    }

    bool needsLogits(const Args &args, float total) const {
        return args.normalises && epsilon == 0 && total < kLeastTotal;
    }

    // Scores that small are in proportion to the exponentials of their logits.
    template <class LogitOf> void weighByLogits(const Args &args, long long first, const LogitOf &logitOf) const {
        const auto exponentOf = [&](int i) {
            const float logit = logitOf(args.indices[first + i]);
            return cap == 0 ? logit : cap * tanhf(logit / cap);
        };
        float greatest = exponentOf(0), total = 0;
        for (int i = 1; i < args.topk; ++i) greatest = fmaxf(greatest, exponentOf(i));
        for (int i = 0; i < args.topk; ++i) total += args.weights[first + i] = expf(exponentOf(i) - greatest);
        for (int i = 0; i < args.topk; ++i) args.weights[first + i] = weightOf(args, args.weights[first + i], total);
    }

    float weightOf(const Args &args, float score, float total) const {
        return (args.normalises ? score / (total + epsilon) : score) * args.factor;
    }
    void writeShared(const Args &args, long long first, int i) const {
        args.indices[first + args.topk + i] = experts + i;
        args.weights[first + args.topk + i] = sharedWeight;
    }
};

// Any output may be null.
struct GroupingArgs {
    const int *ids;
    const int *map; // From an id to an expert, or null.
    int *order;     // The route at each place, divided by fanOut.
    int *places;    // Of each route
    int *blockExperts;
    int *length;
    int *offsets, *roundedOffsets; // For each expert, and the end
    int *sizes[2];
    bool pads; // Whether places without a route receive the number of routes.
};

// Sorts routes by their expert, stably, and starts each expert at a whole block. Bin e + 1 has those of expert e.
struct Grouping {
    using Args = GroupingArgs;
    static constexpr int kRounding = 128;

    int routes, experts;
    int blockSize = 1;
    int capacity = 0; // Of the order, if it is padded.
    int fanOut = 1;
    bool keepsUnrouted = false;       // Whether an id of -1 has a bin, if there is no map.
    int inner = 0, hidden = 0;        // For the sizes
    IndexRange ids = {}, mapped = {}; // Of the experts that the ids name, or that the map gives for them.
    IndexRange entries = {0, 0x7FFFFFFF, kNegativePadding}; // Of the map, if its length is known.

    int bins() const { return experts + 1; }
    // That the routes can take, with their padding.
    long long mostPlaces() const { return routes + 1LL * (routes < bins() ? routes : bins()) * (blockSize - 1); }

    // -1 for a route that is dropped.
    int binOf(const Args &args, int id) const {
        if (args.map == nullptr && id == -1) return keepsUnrouted ? 0 : -1;
        const int expert = args.map == nullptr ? id : (entries.has(id) ? args.map[id] : -1);
        return expert >= 0 && expert < experts ? expert + 1 : -1;
    }

    void check(const Args &args, int id) const {
        if (args.map == nullptr) return ids.require(id);
        entries.has(id) ? mapped.require(args.map[id]) : entries.require(id);
    }

    // The places that a bin takes in the low half, and its count rounded up to kRounding in the high one.
    unsigned long long extentsOf(int count) const {
        const auto rounded = [&](unsigned multiple) { return 1ULL * (count + multiple - 1) / multiple * multiple; };
        return rounded(blockSize) | rounded(kRounding) << 32;
    }

    // `before` is the sum of the earlier bins' extents. The callers with `first` from 0 to step - 1 share the work.
    void describe(const Args &args, int bin, unsigned long long before, int count, int first, int step) const {
        const unsigned long long after = before + extentsOf(count);
        const int begin = static_cast<int>(before & 0xFFFFFFFF), end = static_cast<int>(after & 0xFFFFFFFF);
        for (int block = begin / blockSize + first; args.blockExperts != nullptr && block < end / blockSize;
             block += step)
            args.blockExperts[block] = bin - 1;
        for (long long place = begin + count + first; args.pads && place < end; place += step)
            args.order[place] = routes;
        if (first != 0) return;
        if (args.length != nullptr && bin == experts) *args.length = end;
        if (args.offsets != nullptr) args.offsets[bin] = end;
        if (args.roundedOffsets != nullptr) args.roundedOffsets[bin] = static_cast<int>(after >> 32);
        for (int i = 0; i < 2 && args.sizes[0] != nullptr && bin > 0; ++i) {
            int *row = args.sizes[i] + 3LL * (bin - 1);
            row[0] = count, row[1] = i == 0 ? 2 * inner : hidden, row[2] = i == 0 ? hidden : inner;
        }
    }

    void place(const Args &args, int route, int at) const {
        args.order[at] = fanOut == 1 ? route : route / fanOut;
        if (args.places != nullptr) args.places[route] = at;
    }
};

struct UngroupingArgs {
    int *ids; // Already -1
    const int *order, *blockExperts, *length;
};

// Finds each route's expert in a caller's tables.
struct Ungrouping {
    using Args = UngroupingArgs;

    int routes, capacity, blocks;
    IndexRange lengths, remainders, entries, experts; // The number of routes is an entry too, which stands for none.

    // The tables have `blocks` blocks in `capacity` places, of which the last few may be rounding. Several block sizes
    // can fit those numbers, but only one of them divides the length in use.
    int blockSizeAt(int length) const {
        const auto ceilOf = [](long long a, long long b) { return static_cast<int>((a + b - 1) / b); };
        for (int places = capacity; places > capacity - 4 && places >= length && length > 0; --places) {
            const int used = length / ceilOf(places, blocks);
            if (used > 0 && length % used == 0 && ceilOf(places, length / used) == blocks) return length / used;
        }
        return ceilOf(capacity, 16) == blocks ? 16 : ceilOf(capacity, blocks);
    }

    struct Route {
        int number, expert;
    };

    // Its number is -1 if the place holds no route.
    Route routeAt(const Args &args, int place, int blockSize) const {
        if (place == 0) {
            lengths.require(*args.length);
            remainders.require(*args.length % blockSize);
        }
        if (place >= capacity || place >= *args.length) return {-1};
        const int route = args.order[place], expert = args.blockExperts[place / blockSize];
        entries.require(route);
        if (route < 0 || route >= routes) return {-1};
        experts.require(expert);
        return {experts.has(expert) ? route : -1, expert};
    }
};

} // namespace infini::routing
