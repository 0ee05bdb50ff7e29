// No guard, no includes: see elementwise/map/map.h.
struct GaussianTerm {
    static constexpr bool kIsCostly = true;
    double eps, constant;

    template <class V> V operator()(V input, V target, V var) const {
        const V variance = select(var < V(eps), V(eps), var);
        const V d = input - target;
        return fma(V(0.5), fma(quickDivide(d, variance), d, quickLog(variance)), V(constant));
    }
};
