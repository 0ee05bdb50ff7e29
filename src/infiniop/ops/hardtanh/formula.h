// No guard, no includes: see elementwise/map/map.h.
struct HardTanh {
    static constexpr int kNumbers = 2;
    template <class V> V operator()(V x, V low, V high) const {
        const V raised = select(x < low, low, x);
        return select(raised > high, high, raised);
    }
};
