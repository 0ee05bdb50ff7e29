// The formulas of fused expressions that have no folder in ops. No guard, no includes: see elementwise/map/map.h.
// A truth value is 1 or 0, so that all of a formula's values have one type.

#define INFINI_PRIMITIVE(Name, takesIntegers, parameters, result)                                                      \
    struct Name {                                                                                                      \
        static constexpr bool kTakesIntegers = takesIntegers;                                                          \
        template <class V> V operator() parameters const { return result; }                                            \
    };

INFINI_PRIMITIVE(Divide, false, (V a, V b), a / b)
INFINI_PRIMITIVE(Negate, true, (V x), -x)
INFINI_PRIMITIVE(Abs, true, (V x), abs(x))
INFINI_PRIMITIVE(Sqrt, false, (V x), sqrt(x))
INFINI_PRIMITIVE(Rsqrt, false, (V x), V(1) / sqrt(x))
INFINI_PRIMITIVE(Exp, false, (V x), exp(x))
INFINI_PRIMITIVE(Expm1, false, (V x), expm1(x))
INFINI_PRIMITIVE(Log, false, (V x), log(x))
INFINI_PRIMITIVE(Sin, false, (V x), sin(x))
INFINI_PRIMITIVE(Cos, false, (V x), cos(x))
INFINI_PRIMITIVE(Sign, true, (V x), select(x > V(0), V(1), select(x < V(0), V(-1), V(0))))
// Only NaN differs from itself, and it wins.
INFINI_PRIMITIVE(Minimum, true, (V a, V b), select(b == b, select(b < a, b, a), b))
INFINI_PRIMITIVE(Maximum, true, (V a, V b), select(b == b, select(b > a, b, a), b))
INFINI_PRIMITIVE(Less, true, (V a, V b), select(a < b, V(1), V(0)))
INFINI_PRIMITIVE(LessEqual, true, (V a, V b), select(a < b, V(1), select(a == b, V(1), V(0))))
INFINI_PRIMITIVE(Equal, true, (V a, V b), select(a == b, V(1), V(0)))
INFINI_PRIMITIVE(NotEqual, true, (V a, V b), select(a == b, V(0), V(1)))
INFINI_PRIMITIVE(Where, true, (V condition, V yes, V no), select(condition == V(0), no, yes))

INFINI_PRIMITIVE(Fma, false, (V a, V b, V c), fma(a, b, c))
#undef INFINI_PRIMITIVE

#define INFINI_ROUNDING(Name, function)                                                                                \
    struct Name {                                                                                                      \
        static constexpr bool kTakesIntegers = true;                                                                   \
        template <class V> V operator()(V x) const {                                                                   \
            if constexpr (kHasIntegerLanes<V>) {                                                                       \
                return x;                                                                                              \
            } else {                                                                                                   \
                return function(x);                                                                                    \
            }                                                                                                          \
        }                                                                                                              \
    };

INFINI_ROUNDING(RoundToEven, rint)
INFINI_ROUNDING(RoundUp, ceil)
INFINI_ROUNDING(RoundTowardZero, trunc)
#undef INFINI_ROUNDING

// With the sign of b. An integer over 0 is its own remainder.
struct FlooredRemainder {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V a, V b) const {
        const V rest = truncated(a, b);
        const V moved = rest + b;
        return select(b < V(0), select(rest > V(0), moved, rest), select(rest < V(0), moved, rest));
    }

    template <class V> static V truncated(V a, V b) {
        if constexpr (kHasIntegerLanes<V>) {
            const V divisor = select(b == V(0), V(1), select(b == V(-1), V(1), b)); // Those two could trap.
            return select(b == V(0), a, a - a / divisor * divisor);
        } else {
            return fmod(a, b);
        }
    }
};

// Integers wrap, and a negative power of one is truncated.
struct Exponentiation {
    static constexpr bool kTakesIntegers = true;
    template <class V> V operator()(V x, V exponent) const {
        if constexpr (kHasIntegerLanes<V>) {
            V result = select(exponent < V(0), select(abs(x) == V(1), V(1), V(0)), V(1));
            // Of a negative exponent only the parity counts.
            V bits = select(exponent < V(0), exponent & V(1), exponent);
            for (int bit = 1; bit < kLaneBits<V> && anyLane<V>(bits > V(0)); ++bit, bits = bits >> V(1)) {
                result = select((bits & V(1)) == V(0), result, result * x);
                x = x * x;
            }
            return result;
        } else {
            return pow(x, exponent);
        }
    }
};

struct BitwiseNot {
    static constexpr bool kTakesOnlyIntegers = true;
    template <class V> V operator()(V x) const { return x ^ V(-1); }
};

#define INFINI_BITWISE(Name, result)                                                                                   \
    struct Name {                                                                                                      \
        static constexpr bool kTakesOnlyIntegers = true;                                                               \
        template <class V> V operator()(V a, V b) const { return result; }                                             \
    };

INFINI_BITWISE(BitwiseAnd, (a & b))
INFINI_BITWISE(BitwiseOr, (a | b))
INFINI_BITWISE(BitwiseXor, (a ^ b))
INFINI_BITWISE(BitwiseLeftShift, select((b & V(63)) == b, V(a << (b & V(63))), V(0)))
#undef INFINI_BITWISE
