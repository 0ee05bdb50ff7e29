// What a scan carries along a line, on all devices. No guard, no includes: read after the device's own functions.
// of() is the state of one value, then() appends a later state, and of(value()) may stand in for a state.

// The sum is kept relative to the maximum, so that it cannot overflow. It is compensated, so that many small terms
// after a large one still count.
template <class V> struct RunningLogSumExp {
    V maximum, sum, lost;

    INFINI_INLINE static RunningLogSumExp empty() { return {log(V(0)), V(0), V(0)}; }
    INFINI_INLINE static RunningLogSumExp of(V x) { return {x, V(1), V(0)}; }

    INFINI_INLINE RunningLogSumExp then(RunningLogSumExp later) const {
        // Equal infinities have no difference.
        const V decay = expNonPositive(select(maximum == later.maximum, V(0), -abs(maximum - later.maximum)));
        const auto rises = later.maximum > maximum;
        const V kept = select(rises, later.sum, sum);
        const V added = fma(select(rises, sum, later.sum), decay, select(rises, later.lost, lost));
        const V total = kept + added;
        return {select(rises, later.maximum, maximum), total, added - (total - kept)};
    }
    INFINI_INLINE V value() const { return maximum + log(sum); }
};

template <class V> struct RunningSum {
    V sum;

    INFINI_INLINE static RunningSum empty() { return {V(0)}; }
    INFINI_INLINE static RunningSum of(V x) { return {x}; }
    INFINI_INLINE RunningSum then(RunningSum later) const { return {sum + later.sum}; }
    INFINI_INLINE V value() const { return sum; }
};

template <class V> struct RunningProduct {
    V product;

    INFINI_INLINE static RunningProduct empty() { return {V(1)}; }
    INFINI_INLINE static RunningProduct of(V x) { return {x}; }

    INFINI_INLINE RunningProduct then(RunningProduct later) const { return {product * later.product}; }
    INFINI_INLINE V value() const { return product; }
};
