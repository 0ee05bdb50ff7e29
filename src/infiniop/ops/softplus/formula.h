// No guard, no includes: see elementwise/map/map.h.
struct Softplus {
    static constexpr bool kIsCostly = true;
    static constexpr int kNumbers = 2;
    template <class V> V operator()(V x, V beta, V threshold) const {
        const V z = beta * x;
        // Beyond 40 the two branches agree, even in F64.
        return select(z > quickMin(threshold, V(40)), x, quotient(log1p(exp(z)), beta));
    }
};
