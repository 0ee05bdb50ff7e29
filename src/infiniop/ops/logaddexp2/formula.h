// No guard, no includes: see elementwise/map/map.h.
struct LogAddExp2 {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V a, V b) const {
        constexpr double kLog2OfE = 1.4426950408889634;
        return fma(log1p(exp2(-gapBetween(a, b))), V(kLog2OfE), quickMax(a, b));
    }
};
