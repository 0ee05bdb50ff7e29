// No guard, no includes: see elementwise/map/map.h. SmoothL1Loss is this with other factors.
struct HuberTerm {
    double threshold, curvature, slope;

    template <class V> V operator()(V input, V target) const {
        const V d = abs(input - target);
        return select(d < V(threshold), V(curvature) * d * d, V(slope) * (d - V(0.5 * threshold)));
    }
};
