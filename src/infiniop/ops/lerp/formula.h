// No guard, no includes: see elementwise/elementwise.h.
struct Lerp {
    static constexpr int kNumbers = 1;
    // From the nearer end, so that both ends are exact.
    template <class V> V operator()(V start, V end, V weight) const {
        const auto nearStart = weight < V(0.5);
        return fma(select(nearStart, weight, weight - V(1)), end - start, select(nearStart, start, end));
    }
};
