// No guard, no includes: see elementwise/map/map.h.
struct Gelu {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const {
        const V tail = normalTail(abs(x));
        return aboveMinusInfinity(x) * select(x < V(0), tail, V(1) - tail);
    }
};
