// No guard, no includes: see elementwise/map/map.h.
struct Tanhshrink {
    static constexpr bool kIsCostly = true;
    // Near 0 the difference cancels. There Lambert's continued fraction gives it as x s / (s + 3 + s / (5 + s / (7 +
    // ...))), with s = x^2.
    template <class V> V operator()(V x) const {
        constexpr int kLastOdd = kResultBits<V> <= 11 ? 9 : (kResultBits<V> <= 24 ? 15 : 25);
        const V s = x * x;
        V numerator(kLastOdd), denominator(1);
        for (int odd = kLastOdd - 2; odd >= 3; odd -= 2) {
            const V next = fma(s, denominator, V(odd) * numerator);
            denominator = numerator;
            numerator = next;
        }
        const V near = x * quotient(s * denominator, fma(s, denominator, numerator));
        return select(abs(x) < V(2), near, x - tanh(x));
    }
};
