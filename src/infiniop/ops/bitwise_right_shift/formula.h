// No guard, no includes: see elementwise/map/map.h.
struct BitwiseRightShift {
    static constexpr bool kTakesOnlyIntegers = true;
    template <class V> V operator()(V x, V count) const {
        const V inRange = count & V(kLaneBits<V> - 1);
        return select(inRange == count, V(x >> inRange), select(x < V(0), V(-1), V(0)));
    }
};
