// No guard, no includes: read once for each SIMD target, and as text by NVRTC.

// A formula whose last kCount operands are numbers. It has the layout of Numbers.
template <class Formula, int kCount> struct WithNumbers {
    float numbers[2];

    template <class V, class... Others> V operator()(V x, Others... others) const {
        if constexpr (kCount == 1) {
            return Formula()(x, others..., V(numbers[0]));
        } else {
            return Formula()(x, others..., V(numbers[0]), V(numbers[1]));
        }
    }
};
