// No guard, no includes: see elementwise/elementwise.h.
struct FloorDivide {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V a, V b) const {
        if constexpr (kHasIntegerLanes<V>) {
            const V divisor = select(b == V(0), V(1), select(b == V(-1), V(1), b)); // Those two could trap.
            const V truncated = a / divisor;
            const V rest = a - truncated * divisor;
            const V floored = truncated - select(select(b < V(0), -rest, rest) < V(0), V(1), V(0));
            return select(b == divisor, floored, a * b);
        } else {
            return floor(a / b);
        }
    }
};
