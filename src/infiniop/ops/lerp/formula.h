// No guard, no includes: see elementwise/map/map.h.
struct Lerp {
    static constexpr int kNumbers = 1;
    // From the nearer end, so that both ends are exact.
    template <class V> V operator()(V start, V end, V weight) const {
        const auto nearStart = weight < V(0.5);
        const V gap = end - start;
        const V result = fma(select(nearStart, weight, weight - V(1)), gap, select(nearStart, start, end));
        const auto overflows = abs(gap) > largestFinite<V>();
        if (!anyLane<V>(overflows)) return result;
        return select(overflows, weighted(V(1) - weight, start) + weighted(weight, end), result);
    }
};
