// Selects from a row by count and by mass, without sorting. One pass finds the greatest logit, and one fills a
// histogram of the values. Another lists the few logits in the bin that matters, and each block finishes the search in
// that list. Where ties make the list too long, the team goes on reading the row instead.
#pragma once

#include "infiniop/sort/sample/cuda/candidates.cuh"

namespace infini::sample {

INFINI_INLINE Histogram &histogramOfValues() {
    __shared__ Histogram histogram;
    return histogram;
}

template <class T> __device__ __noinline__ void fillWithMasses(const Candidates<T> candidates) {
    Histogram &histogram = histogramOfValues();
    histogram.fill(candidates.row.team, [&] {
        candidates.row.forEachPack([&](const Pack<T> &pack, int /*first*/) {
            int bins[kPackSize<T>];
            U64 weights[kPackSize<T>];
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) {
                bins[i] = candidates.binOf(pack[i]);
                weights[i] = candidates.weights.power(
                    pack[i] >= candidates.least ? candidates.weights.exponentOf(pack[i]) : -infinity());
            }
            histogram.add(bins, weights);
        });
    });
}

// All threads of the team make the same calls, and get the same results.
template <class T> class Selector {
public:
    using Real = Wide<T>;
    // A token of the ranking, and the mass up to and including it.
    struct Place {
        Real value;
        U64 tie; // From 1, among the equal ones.
        U64 mass;
    };

    INFINI_INLINE explicit Selector(const Row<T> &row) : all_{row}, last_{row} {
        constexpr float kWidestSpread = 32; // Little mass lies further down, at any usual temperature.
        Real smallest = infinity();
        row.template forEachPack<true>([&](const Pack<T> &pack, int /*first*/) {
#pragma unroll
            for (int i = 0; i < kPackSize<T>; ++i) own_ = fmax(own_, pack[i]), smallest = fmin(smallest, pack[i]);
        });
        const auto bounds = Bounds<KeyOf<T>>{keyOf(own_), ~keyOf(smallest)}.over(row.team);
        const Real greatest = valueOf(bounds.high);
        all_.weights = {greatest, 0, powerOfTwo(float(min(40, 31 + __clz(row.length))))};
        all_.perSpread = quickQuotient(1.0F, fmaxf(fminf(greatest - valueOf(~bounds.notLow), kWidestSpread), 0x1p-60F));
        all_.least = greatest == infinity() ? greatest : -largestFinite<Real>();
    }

    INFINI_INLINE const Weights<Real> &weights() const { return all_.weights; }
    INFINI_INLINE Real least() const { return all_.least; }
    INFINI_INLINE bool isEmpty() const { return all_.weights.greatest == -infinity(); }
    INFINI_INLINE void setTemperature(float temperature) { all_.weights.rate = Real(1.4426950408889634) / temperature; }

    INFINI_INLINE int firstGreatest() {
        if (isEmpty()) return 0;
        keepFrom(all_.weights.greatest);
        narrow(0, kBins - 1);
        return indexOf({all_.weights.greatest, 1});
    }

    INFINI_INLINE void keepFrom(Real least) { all_.least = fmax(all_.least, least); }

    // Keeps the first k and those equal to the k-th. Returns how many of the first k equal it, or more if there are
    // fewer than k in all.
    INFINI_INLINE U64 keepTopK(int k) {
        const Team team = all_.row.team;
        // Few logits exceed the k-th greatest of the threads' maxima, so all further work is in their list.
        const bool isFew = k <= min(team.threads(), all_.kCapacity) / 2;
        histogramOfValues().fill(team, [&] {
            if (isFew) return own_ >= all_.least ? histogramOfValues().count(all_.binOf(own_)) : void();
            all_.row.forEachPack([&](const Pack<T> &pack, int /*first*/) {
#pragma unroll
                for (int i = 0; i < kPackSize<T>; ++i) {
                    if (pack[i] >= all_.least) histogramOfValues().count(all_.binOf(pack[i]));
                }
            });
        });
        const Crossing<int> bin = histogramOfValues().find(team, k);
        narrow(isFew ? 0 : bin.where, isFew && histogramOfValues().total() < k ? kBins - 1 : bin.where);
        if (isFew) all_.listed = last_.listed;
        const auto kth = radixSelect(last_, {Measure::kCount}, isFew ? k : bin.missing);
        keepFrom(valueOf(kth.where));
        return kth.missing;
    }

    // The mass that is kept. placeAt() needs this call first.
    INFINI_INLINE U64 weigh() {
        if (all_.listed >= 0) return massOf(all_);
        fillWithMasses(all_);
        return histogramOfValues().total();
    }

    INFINI_INLINE U64 massFrom(Real least) const {
        Candidates<T> some = all_;
        some.least = fmax(all_.least, least);
        return massOf(some);
    }

    // Where the running mass reaches `target`, which is brought into [1, most].
    INFINI_INLINE Place placeAt(double target, U64 most) {
        const U64 limit = max(min(__double2ull_ru(target), most), U64(1));
        U64 missing = limit;
        last_ = all_;
        if (all_.listed < 0) {
            const Crossing<int> bin = histogramOfValues().find(all_.row.team, limit);
            narrow(bin.where, bin.where);
            missing = bin.missing;
        }
        const auto crossing = radixSelect(last_, {Measure::kMass}, missing);
        const Real value = valueOf(crossing.where);
        const U64 weight = all_.weights.of(value), tie = (crossing.missing - 1) / weight + 1;
        return {value, tie, limit - crossing.missing + tie * weight};
    }

    // Of the place that was found last.
    INFINI_INLINE int indexOf(const Place &place) const {
        return int(~radixSelect(last_, {Measure::kTies, place.value}, place.tie).where);
    }

private:
    INFINI_INLINE void narrow(int firstBin, int lastBin) {
        last_ = all_;
        last_.firstBin = firstBin, last_.lastBin = lastBin;
        last_.listed = gather(last_);
    }

    Candidates<T> all_, last_; // Those that are kept, and those of the last search.
    Real own_ = -infinity();   // The greatest of this thread's share.
};

} // namespace infini::sample
