// No guard, no includes: see elementwise/map/map.h.
struct Ldexp {
    template <class V> V operator()(V x, V exponent) const {
        const V whole = floor(exponent);
        const V last = bounded(whole);
        if (!anyLane<V>(select(last == exponent, V(0), V(1)) > V(0))) return x * powerOfTwo(last);
        // In three normal factors. The extreme one comes last, so that a subnormal result is rounded only once.
        const V middle = bounded(whole - last);
        const V scaled = x * powerOfTwo(bounded(whole - last - middle)) * powerOfTwo(middle);
        const V fraction = select(isNumber(exponent - whole), exponent - whole, exponent);
        return scaled * (exp(fraction * V(0.6931471805599453)) * powerOfTwo(last));
    }

    template <class V> static V bounded(V n) {
        const V most(kLaneBits<V> == 32 ? 126 : 1022);
        return quickMin(quickMax(n, -most), most);
    }
};
