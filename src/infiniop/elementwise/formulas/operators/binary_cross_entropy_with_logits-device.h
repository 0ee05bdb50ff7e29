// No guard, no includes: see elementwise/map/map.h.
// Binary cross entropy as (1 - t) softplus(x) + q t softplus(-x), in which nothing cancels.
struct LogisticTerm {
    static constexpr bool kIsCostly = true;

    template <class V> V operator()(V x, V target) const { return of(x, target, V(1)); }

    template <class V> static V of(V x, V target, V positiveWeight) {
        // ln(1 + e) = 2 atanh(s), whose series gains a factor of 9 with each term.
        constexpr int kTerms = kResultBits<V> <= 11 ? 4 : (kResultBits<V> <= 24 ? 7 : 16);
        const V decay = expNonPositive(-abs(x));
        const V s = quickQuotient(decay, V(2) + decay);
        const V tail = s * series<0, kTerms>(s * s);
        const V ofNegatives = V(1) - target, ofPositives = positiveWeight * target;
        const V slope = select(x < V(0), ofPositives, ofNegatives);
        return fma(slope, select(slope == V(0), slope, abs(x)), (ofNegatives + ofPositives) * tail);
    }

    template <int kFirst, int kEnd, class V> static V series(V square) {
        if constexpr (kFirst + 1 == kEnd) {
            return V(2.0 / (2 * kFirst + 1));
        } else {
            return fma(series<kFirst + 1, kEnd>(square), square, V(2.0 / (2 * kFirst + 1)));
        }
    }
};
