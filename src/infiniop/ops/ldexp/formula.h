// No guard, no includes: see elementwise/elementwise.h.
struct Ldexp {
    // In three normal factors. The extreme one comes last, so that a subnormal result is rounded only once.
    template <class V> V operator()(V x, V exponent) const {
        const V whole = copysign(floor(abs(exponent)), exponent);
        const V last = bounded(whole);
        const V middle = bounded(whole - last);
        const V result = x * powerOfTwo(bounded(whole - last - middle)) * powerOfTwo(middle) * powerOfTwo(last);
        return select(isNumber(exponent), result, exponent);
    }

    template <class V> static V bounded(V n) {
        const V most(kLaneBits<V> == 32 ? 126 : 1022);
        return quickMin(quickMax(n, -most), most);
    }
};
