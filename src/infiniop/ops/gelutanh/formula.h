// No guard, no includes: see elementwise/map/map.h.
struct GeluTanh {
    static constexpr bool kIsCostly = true;
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative x.
    template <class V> V operator()(V x) const {
        constexpr double kTwiceRootOfTwoOverPi = 1.5957691216057308;
        return timesSigmoid(x, x * polynomial(x * x, kTwiceRootOfTwoOverPi, kTwiceRootOfTwoOverPi * 0.044715));
    }
};
