// One row of Sampler, and of VerifyDraft.
#include "infiniop/sort/sample/cpu/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "infiniop/sort/sample/cpu/row_kernels.cc"
#include <hwy/foreach_target.h>

#include "infiniop/sort/sample/cpu/select-inl.h"

HWY_BEFORE_NAMESPACE();
namespace infini::cpu::HWY_NAMESPACE {
namespace {

using namespace sample;
using V = Vec<float>;
using Ints = hn::RebindToSigned<V::Tag>;

// The bias, the penalties and the bitmask. The scores have room for whole vectors.
HWY_INLINE void processScores(float *scores, int64_t vocabulary, const DrawRow &row) {
    if (row.bias == nullptr && row.counts == nullptr && row.bitmask == nullptr) return;
    const auto laneBits = hn::Shl(hn::Set(Ints(), 1), hn::Iota(Ints(), 0));
    const auto process = [&](int64_t at, const float *bias, const int32_t *counts) HWY_ATTR {
        V x = loadVec<V>(scores + at);
        if (row.bias != nullptr) x = x + loadVec<V>(bias);
        if (row.counts != nullptr) {
            const V n = hn::ConvertTo(V::Tag(), hn::LoadU(Ints(), counts));
            if (!hn::AllTrue(V::Tag(), n == V(0))) {
                x = select(n == V(0), x, select(x > V(0), x / V(row.repetition), x * V(row.repetition)));
                x = select(n > V(0), x - (V(row.frequency) * n + V(row.presence)), x);
            }
        }
        if (row.bitmask != nullptr) {
            const auto bits = hn::Set(Ints(), static_cast<int32_t>(row.bitmask[at / 32] >> (at % 32)));
            x = select(hn::RebindMask(V::Tag(), hn::TestBit(bits, laneBits)), x, V(kLowest<float>));
        }
        storeVec(x, scores + at);
    };
    const auto from = [](const auto *list, int64_t at) { return list != nullptr ? list + at : nullptr; };
    int64_t at = 0;
    for (; at + V::kLanes <= vocabulary; at += V::kLanes) process(at, from(row.bias, at), from(row.counts, at));
    if (at == vocabulary) return;
    float bias[V::kLanes] = {};
    int32_t counts[V::kLanes] = {};
    if (row.bias != nullptr) std::copy(row.bias + at, row.bias + vocabulary, bias);
    if (row.counts != nullptr) std::copy(row.counts + at, row.counts + vocabulary, counts);
    process(at, bias, counts);
}

// Narrows a list of the scores that are still in the running. Where only some of the equal lowest are left, those are
// the first by index.
class Candidates {
public:
    HWY_INLINE Candidates(float *scores, int64_t vocabulary, float maximum, const DrawRow &row)
        : scores_(scores), vocabulary_(vocabulary), weights_(maximum, row.temperature),
          list_(scores + listPitchOf(vocabulary)), upper_(list_ + listPitchOf(vocabulary)),
          lower_(upper_ + listPitchOf(vocabulary)) {
        const V bound(boundOfTop(row.topK));
        int64_t length = 0;
        forEachVector(scores, vocabulary, [&](V x) HWY_ATTR {
            const auto isHigh = hn::Ge(x.raw, bound.raw);
            if (anyLane<V>(isHigh)) length = keep(list_, length, x, hn::And(isHigh, weights_.counts(x)));
        });
        length_ = length;
    }

    HWY_INLINE void keepTopK(int64_t k) {
        if (k <= 0 || k >= length_) return;
        const V last(kthOf(list_, length_, k));
        keepIf([&](V x) HWY_ATTR { return hn::Ge(x.raw, last.raw); });
    }

    HWY_INLINE void keepTopP(float share) {
        if (share >= 1) return;
        const Place last = placeAt(share * mass());
        keepIf([&](V x) HWY_ATTR { return x > V(last.value); });
        std::fill_n(list_ + length_, last.tie + 1, last.value);
        length_ += last.tie + 1;
    }

    HWY_INLINE void keepMinP(float least) {
        if (least == 0) return;
        const V exponent(std::log(least));
        keepIf([&](V x) HWY_ATTR { return hn::Ge(weights_.exponentOf(x).raw, exponent.raw); });
    }

    HWY_INLINE int64_t draw(double uniform, float *probs) const {
        const double total = mass();
        const Place chosen = placeAt(uniform * total);
        if (probs != nullptr) writeProbs(probs, total);
        return indexOf(scores_, vocabulary_, chosen.value, chosen.tie);
    }

private:
    struct Place {
        float value;
        int64_t tie; // How many equal scores come before it.
    };

    HWY_INLINE double mass() const { return weights_.sum(list_, length_); }

    HWY_NOINLINE float kthOf(const float *list, int64_t length, int64_t k) const {
        const auto count = [](const float * /*list*/, int64_t length) { return static_cast<double>(length); };
        return findCrossing(list, length, upper_, lower_, static_cast<double>(k), count).value;
    }

    HWY_NOINLINE Place placeAt(double target) const {
        const auto mass = [&](const float *list, int64_t length) HWY_ATTR { return weights_.sum(list, length); };
        const Crossing<float> crossing = findCrossing(list_, length_, upper_, lower_, target, mass);
        return {crossing.value, crossing.tieOf(weights_.of(crossing.value))};
    }

    // At most the k-th greatest score: the k-th greatest of the maxima of many groups, which few scores reach.
    HWY_INLINE float boundOfTop(int64_t k) const {
        constexpr int64_t kLeastGroups = 256, kLeastInGroup = 8;
        if (k <= 0 || k > vocabulary_) return kLowest<float>;
        const int64_t groups = roundUp(4 * k, kLeastGroups);
        if (groups * kLeastInGroup > vocabulary_) return kLowest<float>;
        std::fill_n(list_, groups, kLowest<float>);
        for (int64_t start = 0; start + groups <= vocabulary_; start += groups) {
            for (int64_t i = 0; i < groups; i += V::kLanes) {
                const V x = loadVec<V>(scores_ + start + i), best = loadVec<V>(list_ + i);
                storeVec(select(x > best, x, best), list_ + i);
            }
        }
        int64_t length = 0;
        forEachVector(list_, groups, [&](V x) HWY_ATTR { length = keep(list_, length, x, x > V(kLowest<float>)); });
        return length >= k ? kthOf(list_, length, k) : kLowest<float>;
    }

    // `wanted` is false for -infinity.
    template <class Wanted> HWY_INLINE void keepIf(const Wanted &wanted) {
        int64_t length = 0;
        forEachVector(list_, length_, [&](V x) HWY_ATTR { length = keep(upper_, length, x, wanted(x)); });
        std::swap(list_, upper_);
        length_ = length;
    }

    HWY_INLINE void writeProbs(float *probs, double total) const {
        V negated(kLowest<float>);
        forEachVector(list_, length_,
                      [&](V x) HWY_ATTR { negated = select(x > V(kLowest<float>), quickMax(negated, -x), negated); });
        const float least = -firstLane(maxOfLanes(negated));
        const int64_t ties = std::count(list_, list_ + length_, least);
        const int64_t lastTie = indexOf(scores_, vocabulary_, least, ties - 1);
        const auto write = [&](int64_t begin, int64_t end, float lowest) HWY_ATTR {
            const auto probOf = [&](V x) HWY_ATTR {
                return select(hn::Ge(x.raw, V(lowest).raw), weights_.of(x) * V(1 / total), V(0));
            };
            forEachBlock<V>(begin, end, vocabulary_, [&](const auto &position) HWY_ATTR {
                position.store(map(probOf, position.load(scores_)), probs);
            });
        };
        write(0, lastTie + 1, least);
        // No value is at least NaN, as none is above infinity.
        write(lastTie + 1, vocabulary_, least < -kLowest<float> ? std::nextafter(least, -kLowest<float>) : NAN);
    }

    const float *scores_;
    int64_t vocabulary_;
    Weights<float> weights_;
    float *list_, *upper_, *lower_;
    int64_t length_ = 0;
};

int64_t drawToken(float *scores, int64_t vocabulary, const DrawRow &row) {
    processScores(scores, vocabulary, row);
    const float maximum = maximumOf(scores, vocabulary);
    if (maximum == kLowest<float> || row.temperature == 0 || row.topP == 0 || row.topK == 1) {
        const int64_t token = maximum == kLowest<float> ? 0 : indexOf(scores, vocabulary, maximum, 0);
        if (row.probs != nullptr) {
            std::fill_n(row.probs, vocabulary, 0.0F);
            row.probs[token] = 1;
        }
        return token;
    }
    Candidates candidates(scores, vocabulary, maximum, row);
    candidates.keepTopK(row.topK);
    candidates.keepTopP(row.topP);
    candidates.keepMinP(row.minP);
    return candidates.draw(row.uniform, row.probs);
}

constexpr int64_t kSummedTogether = 256; // Short sums round less.

HWY_NOINLINE double sumOfPiece(const float *weights, int64_t start, int64_t vocabulary) {
    V sums(0);
    forEachBlock<V>(start, std::min(start + kSummedTogether, vocabulary), vocabulary,
                    [&](const auto &position) HWY_ATTR {
                        const Block<V> block = position.mask(position.load(weights), V(0));
                        sums = sums + block.first + block.second;
                    });
    return firstLane(sumOfLanes(sums));
}

// Returns their sum.
HWY_NOINLINE double writeResidual(float *weights, const float *target, const float *proposal, int64_t rejected,
                                  int64_t vocabulary) {
    const auto chance = [](V x) HWY_ATTR { return select(x > V(0), quickMin(x, V(1)), V(0)); };
    const auto excess = [&](V p, V q) HWY_ATTR { return quickMax(p - chance(q), V(0)); };
    forEachBlock<V>(0, vocabulary, vocabulary, [&](const auto &position) HWY_ATTR {
        const Block<V> wanted = map(chance, position.load(target));
        position.store(proposal != nullptr ? map(excess, wanted, position.load(proposal)) : wanted, weights);
    });
    if (proposal == nullptr && rejected >= 0) weights[rejected] = 0;
    double total = 0;
    for (int64_t start = 0; start < vocabulary; start += kSummedTogether)
        total += sumOfPiece(weights, start, vocabulary);
    return total;
}

int64_t drawResidual(const float *target, const float *proposal, int64_t rejected, int64_t vocabulary, double uniform,
                     float *weights) {
    double total = writeResidual(weights, target, proposal, rejected, vocabulary);
    if (total == 0) total = writeResidual(weights, target, nullptr, -1, vocabulary);
    if (total == 0) return 0;
    // Rounding may leave every running total below the limit, so each search ends at the last place with weight.
    double missing = uniform * total;
    int64_t piece = 0;
    double ofPiece = 0;
    for (int64_t start = 0; start < vocabulary && missing > ofPiece; start += kSummedTogether) {
        const double sum = sumOfPiece(weights, start, vocabulary);
        if (sum == 0) continue;
        missing -= std::exchange(ofPiece, sum);
        piece = start;
    }
    int64_t token = piece;
    for (int64_t i = piece; i < std::min(piece + kSummedTogether, vocabulary) && missing > 0; ++i) {
        if (weights[i] > 0) token = i;
        missing -= weights[i];
    }
    return token;
}

RowKernels rowKernels() { return {&drawToken, &drawResidual}; }

} // namespace
} // namespace infini::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace infini {

sample::RowKernels sample::rowKernelsFor(cpu::Isa isa) {
    using namespace cpu;
    return INFINI_FOR_ISA(isa, rowKernels)();
}

} // namespace infini
#endif
