// No guard, no includes: see elementwise/map/map.h.
struct Digamma {
    static constexpr bool kIsCostly = true;
    template <class V> V operator()(V x) const {
        constexpr double kPi = 3.14159265358979323846;
        const V result = ofPositive(select(x < V(0), V(1) - x, x));
        if (!anyLane<V>(x < V(0))) return result;
        const V fraction = abs(x) - floor(abs(x));
        const V reflected = fma(V(kPi), cospi(fraction) / sinpi(fraction), result);
        return select(x < V(0), select(fraction == V(0), V(0) / fraction, reflected), result);
    }

    // digamma(x) = digamma(x + n) - 1 / x - ... - 1 / (x + n - 1), and from n on the asymptotic series is enough.
    template <class V> static V ofPositive(V x) {
        constexpr int kShift = kResultBits<V> <= 24 ? 6 : 10;
        // Terms at the same distance from the two ends share a denominator, and all of them one division.
        const V ends = x * (x + V(kShift - 1));
        V numerator(1), denominator = ends;
        for (int i = 1; i < kShift / 2; ++i) {
            const V pair = ends + V(i * (kShift - 1 - i));
            numerator = fma(numerator, pair, denominator);
            denominator = denominator * pair;
        }
        const V skipped = select(x < V(kShift), fma(x, V(2), V(kShift - 1)) * numerator / denominator, V(0));

        const V z = select(x < V(kShift), x + V(kShift), x);
        const V r = V(1) / z;
        const V series = kResultBits<V> <= 24 ? polynomial(r * r, 1. / 12, -1. / 120, 1. / 252)
                                              : polynomial(r * r, 1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132,
                                                           -691. / 32760, 1. / 12);
        return (log(z) - skipped) - r * fma(r, series, V(0.5));
    }
};
