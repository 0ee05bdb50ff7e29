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
INFINI_PRIMITIVE(Log, false, (V x), log(x))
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
