// No guard, no includes: see elementwise/map/map.h.
struct SwiGlu {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V up, V gate) const { return up * timesSigmoid(gate, gate); }
};
