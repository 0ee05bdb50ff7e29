// No guard, no includes: see elementwise/map/map.h.
struct Selu {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const {
        constexpr double kScale = 1.0507009873554805, kAlpha = 1.6732632423543772;
        return select(x > V(0), V(kScale) * x, V(kScale * kAlpha) * expm1(x));
    }
};
