// No guard, no includes: see elementwise/map/map.h.
struct Addcmul {
    static constexpr int kNumbers = 1;
    template <class V> V operator()(V input, V a, V b, V value) const { return fma(value * a, b, input); }
};
