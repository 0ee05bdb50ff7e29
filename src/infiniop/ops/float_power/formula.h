// No guard, no includes: see elementwise/map/map.h.
struct FloatPower {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x, V exponent) const { return pow(x, exponent); }
};
