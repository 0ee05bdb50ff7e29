// No guard, no includes: see elementwise/map/map.h.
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
            const V rounded = a / b;
            const V whole = floor(rounded);
            const V floored = select(excessOf(a, b, rounded, whole) > V(0), whole - V(1), whole);
            return select(b == V(0), rounded, floored - (a - a)); // NOLINT(misc-redundant-expression): NaN for inf
        }
    }

    // Positive where the quotient was rounded up to a whole number.
    template <class V> static V excessOf(V a, V b, [[maybe_unused]] V rounded, V whole) {
        const V along = select(b < V(0), -a, a);
#if defined(HWY_NATIVE_FMA) && !HWY_NATIVE_FMA
        if (!anyLane<V>(rounded == whole)) return V(0);
        const V rest = fmod(along, b);
        const V excess = select(rounded == whole, select(rest < V(0), rest + abs(b), rest) / abs(b) - V(0.5), V(0));
#else
        const V excess = fma(whole, abs(b), -along);
#endif
        return select(whole == V(0), -along, excess); // b may be infinite.
    }
};
