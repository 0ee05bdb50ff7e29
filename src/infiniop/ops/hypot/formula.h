// No guard, no includes: see elementwise/map/map.h.
struct Hypot {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V a, V b) const {
        if constexpr (kResultBits<V> <= 24) return hypot(a, b);
        // Beside the largest double, CUDA's function overflows even if the other operand is negligible.
        return select(abs(b) < abs(a) * V(0x1p-28), abs(a), select(abs(a) < abs(b) * V(0x1p-28), abs(b), hypot(a, b)));
    }
};
