// F64 in integers, for devices that lack it: decompositions sum and sample in F64 whatever their tensors' dtype.
// A number is its bits, in a long. Arithmetic is IEEE 754's; the other functions are within a few ulps.

#define SOFT static __attribute__((noinline))
#define SIGN LONG_MIN
#define ONE 0x3FF0000000000000L
#define HALF 0x3FE0000000000000L
#define INF 0x7FF0000000000000L
#define NOT_A_NUMBER 0x7FF8000000000000L

INLINE long abs64(long a) { return a & ~SIGN; }
INLINE long negate64(long a) { return a ^ SIGN; }
INLINE long copysign64(long a, long b) { return abs64(a) | (b & SIGN); }
INLINE bool isNan64(long a) { return abs64(a) > INF; }
INLINE long rank64(long a) { return a < 0 ? -abs64(a) : a; }
INLINE int less64(long a, long b) { return -(!isNan64(a) && !isNan64(b) && rank64(a) < rank64(b)); }
INLINE int equal64(long a, long b) { return -(!isNan64(a) && rank64(a) == rank64(b)); }
INLINE long max64(long a, long b) { return isNan64(a) || less64(b, a) ? a : b; }

// bits * 2^(exponent - 62). The lowest bit is sticky: it is set if anything below it was.
typedef struct {
    ulong bits;
    int exponent;
} Magnitude;

INLINE ulong shiftedRight(ulong bits, int by) {
    return by > 63 ? bits != 0 : bits >> by | ((bits & ((1UL << by) - 1)) != 0);
}

INLINE Magnitude normalized(ulong bits, int exponent) {
    const int by = (int)clz(bits) - 1;
    const Magnitude m = {by < 0 ? shiftedRight(bits, 1) : bits << by, exponent - by};
    return m;
}

// For a format with that many bits of fraction, and that bias.
INLINE Magnitude unpackedFrom(ulong magnitude, int fraction, int bias) {
    const int field = max((int)(magnitude >> fraction), 1);
    return normalized(magnitude - ((ulong)(field - 1) << fraction), field - bias + 62 - fraction);
}
INLINE long roundedTo(ulong bits, int exponent, int fraction, int bias) {
    if (bits == 0) return 0;
    const Magnitude m = normalized(bits, exponent);
    if (m.exponent > bias) return (2L * bias + 1) << fraction;
    const int field = max(m.exponent + bias, 1), dropped = 62 - fraction;
    bits = shiftedRight(m.bits, field - m.exponent - bias);
    return ((long)(field - 1) << fraction) + ((bits + (1UL << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped);
}
INLINE Magnitude unpacked(long a) { return unpackedFrom(abs64(a), 52, 1023); }
SOFT long packed64(long sign, ulong bits, int exponent) { return (sign & SIGN) | roundedTo(bits, exponent, 52, 1023); }

SOFT long fromF32(float a) {
    const long sign = as_int(a);
    if (!isfinite(a)) return copysign64(isnan(a) ? NOT_A_NUMBER : INF, sign);
    const Magnitude m = unpackedFrom(sign & INT_MAX, 23, 127);
    return packed64(sign, m.bits, m.exponent);
}
SOFT float toF32(long a) {
    const Magnitude m = unpacked(a);
    return isNan64(a) ? NAN : as_float((uint)roundedTo(m.bits, m.exponent, 23, 127) | (a < 0 ? 1u << 31 : 0));
}
INLINE long fromI64(long a) { return packed64(a, a < 0 ? -(ulong)a : a, 62); }
SOFT long toI64(long a) {
    const Magnitude m = unpacked(a);
    if (isNan64(a) || m.exponent < 0) return 0;
    if (m.exponent > 62) return a < 0 ? LONG_MIN : LONG_MAX;
    return (a < 0 ? -1 : 1) * (long)(m.bits >> (62 - m.exponent));
}

SOFT long add64(long left, long right) {
    const long a = abs64(left) < abs64(right) ? right : left, b = left ^ right ^ a;
    if (abs64(a) >= INF) return a == negate64(b) ? NOT_A_NUMBER : a;
    const Magnitude large = unpacked(a), small = unpacked(b);
    const ulong aligned = shiftedRight(small.bits, large.exponent - small.exponent);
    const ulong bits = (a ^ b) < 0 ? large.bits - aligned : large.bits + aligned;
    return packed64(bits == 0 ? a & b : a, bits, large.exponent);
}
INLINE long subtract64(long a, long b) { return add64(a, negate64(b)); }

SOFT long multiply64(long a, long b) {
    const long most = max(abs64(a), abs64(b)), least = min(abs64(a), abs64(b));
    if (most >= INF) return most > INF || least == 0 ? NOT_A_NUMBER : copysign64(INF, a ^ b);
    const Magnitude x = unpacked(a), y = unpacked(b);
    return packed64(a ^ b, mul_hi(2 * x.bits, 2 * y.bits) | (4 * x.bits * y.bits != 0), x.exponent + y.exponent);
}

// Of 128 bits, with the low half in x.
INLINE ulong2 wideShiftedRight(ulong2 a, int by) {
    if (by >= 64) return (ulong2)(shiftedRight(a.y, by - 64) | (a.x != 0), 0);
    return (ulong2)(shiftedRight(a.x, by) | a.y << 1 << (63 - by), a.y >> by);
}
INLINE ulong2 wideNegated(ulong2 a) { return (ulong2)(-a.x, ~a.y + (a.x == 0)); }

SOFT long fma64(long a, long b, long c) {
    if (max(abs64(a), abs64(b)) >= INF || abs64(a) == 0 || abs64(b) == 0) return add64(multiply64(a, b), c);
    if (abs64(c) >= INF || abs64(c) == 0) return abs64(c) == 0 ? multiply64(a, b) : c;
    const Magnitude x = unpacked(a), y = unpacked(b), z = unpacked(c);
    const int exponent = max(x.exponent + y.exponent, z.exponent);
    const ulong2 product =
        wideShiftedRight((ulong2)(x.bits * y.bits, mul_hi(x.bits, y.bits)), exponent - x.exponent - y.exponent);
    ulong2 sum = wideShiftedRight((ulong2)(z.bits << 62, z.bits >> 2), exponent - z.exponent);
    if ((a ^ b ^ c) < 0) sum = wideNegated(sum);
    sum += product;
    sum.y += sum.x < product.x;
    const long sign = a ^ b ^ sum.y;
    if ((long)sum.y < 0) sum = wideNegated(sum);
    if (sum.y == 0) return sum.x == 0 ? 0 : packed64(sign, sum.x, exponent - 62);
    const int by = 64 - (int)clz(sum.y);
    return packed64(sign, wideShiftedRight(sum, by).x, exponent - 62 + by);
}

SOFT long divide64(long a, long b) {
    const long top = abs64(a), bottom = abs64(b);
    if (top > INF || bottom > INF || (top == bottom && (top == 0 || top == INF))) return NOT_A_NUMBER;
    if (top == INF || bottom == 0 || bottom == INF) return copysign64(bottom == INF ? 0 : INF, a ^ b);
    const Magnitude x = unpacked(a), y = unpacked(b);
    ulong bits = 0, rest = x.bits;
    for (ulong bit = 1UL << 62; bit >= 64; bit /= 2, rest *= 2) {
        if (rest >= y.bits) rest -= y.bits, bits += bit;
    }
    return packed64(a ^ b, bits | (rest != 0), x.exponent - y.exponent);
}

SOFT long sqrt64(long a) {
    if (abs64(a) == 0 || a >= INF) return a;
    if (a < 0) return NOT_A_NUMBER;
    const Magnitude m = unpacked(a);
    ulong root = 0, rest = m.bits >> (7 - (m.exponent & 1));
    for (ulong bit = 1UL << 55; bit > 0; bit /= 2, rest *= 2) {
        if (rest >= 2 * root + bit) rest -= 2 * root + bit, root += bit;
    }
    return packed64(0, root << 7 | (rest != 0), m.exponent >> 1);
}

SOFT long hypot64(long a, long b) {
    const long most = max(abs64(a), abs64(b)), least = min(abs64(a), abs64(b)), ratio = divide64(least, most);
    if (most >= INF || least == 0) return least == INF ? INF : most;
    return multiply64(most, sqrt64(fma64(ratio, ratio, ONE)));
}

SOFT long rint64(long a) {
    const long whole = ONE + (52L << 52);
    return abs64(a) >= whole ? a : copysign64(subtract64(add64(abs64(a), whole), whole), a);
}
SOFT long floor64(long a) { return less64(a, rint64(a)) ? subtract64(rint64(a), ONE) : rint64(a); }
INLINE long ceil64(long a) { return negate64(floor64(negate64(a))); }
INLINE long trunc64(long a) { return copysign64(floor64(abs64(a)), a); }

constant long kInverseFactorials[] = {
    0x3FF0000000000000L, 0x3FF0000000000000L, 0x3FE0000000000000L, 0x3FC5555555555555L, 0x3FA5555555555555L,
    0x3F81111111111111L, 0x3F56C16C16C16C17L, 0x3F2A01A01A01A01AL, 0x3EFA01A01A01A01AL, 0x3EC71DE3A556C734L,
    0x3E927E4FB7789F5CL, 0x3E5AE64567F544E4L, 0x3E21EED8EFF8D898L, 0x3DE6124613A86D09L, 0x3DA93974A8C07C9DL,
    0x3D6AE7F3E733B81FL, 0x3D2AE7F3E733B81FL, 0x3CE952C77030AD4AL, 0x3CA6827863B97D97L, 0x3C62F49B46814157L};

// The sum of x^i / (first + i * every)!.
SOFT long taylor64(long x, int first, int every) {
    long sum = 0;
    for (int n = first + 18; n >= first; n -= every) sum = add64(multiply64(sum, x), kInverseFactorials[n]);
    return sum;
}

// The first part has so few bits that its product with an exponent is exact.
#define LN2_HIGH 0x3FE62E42FEE00000L
#define LN2_LOW 0x3DEA39EF35793C76L

SOFT long exp64(long a) {
    if (abs64(a) > ONE + (10L << 52)) return isNan64(a) ? a : (a < 0 ? 0 : INF);
    const long twos = rint64(divide64(a, LN2_HIGH));
    const long rest = subtract64(subtract64(a, multiply64(twos, LN2_HIGH)), multiply64(twos, LN2_LOW));
    const Magnitude m = unpacked(taylor64(rest, 0, 1));
    return packed64(0, m.bits, m.exponent + (int)toI64(twos));
}

// Twice the series of atanh((x - 1) / (x + 1)), for x within a factor of sqrt(2) of 1.
SOFT long log64(long a) {
    if (abs64(a) == 0) return negate64(INF);
    if (a < 0 || a >= INF) return a == INF ? a : NOT_A_NUMBER;
    const Magnitude m = unpacked(a);
    const int isHigh = m.bits >> 55 > 180;
    const long x = packed64(0, m.bits, -isHigh), twos = fromI64(m.exponent + isHigh);
    const long ratio = divide64(subtract64(x, ONE), add64(x, ONE)), square = multiply64(ratio, ratio);
    long sum = 0;
    for (int n = 21; n > 0; n -= 2) sum = add64(multiply64(sum, square), divide64(fromI64(2), fromI64(n)));
    return add64(multiply64(twos, LN2_HIGH), add64(multiply64(sum, ratio), multiply64(twos, LN2_LOW)));
}

INLINE long expm164(long a) { return abs64(a) < HALF ? multiply64(a, taylor64(a, 1, 1)) : subtract64(exp64(a), ONE); }

// The quotient corrects the rounding of the sum.
SOFT long log1p64(long a) {
    const long sum = add64(a, ONE);
    return sum == ONE || sum == INF ? a : multiply64(log64(sum), divide64(a, subtract64(sum, ONE)));
}

// The first word is the whole part.
constant ulong kTwoOverPi[] = {0,
                               0xA2F9836E4E441529,
                               0xFC2757D1F534DDC0,
                               0xDB6295993C439041,
                               0xFE5163ABDEBBC561,
                               0xB7246E3A424DD2E0,
                               0x06492EEA09D1921C,
                               0xFE1DEB1CB129A73E,
                               0xE88235F52EBB4484,
                               0xE99C7026B45F7E41,
                               0x3991D639835339F4,
                               0x9C845F8BBDF9283B,
                               0x1FF897FFDE05980F,
                               0xEF2F118B5A0A6D1F,
                               0x6D367ECF27CB09B7,
                               0x4F463F669E5FEA2D,
                               0x7527BAC7EBE5F17B,
                               0x3D0739F78A5292EA,
                               0x6BFB5FB11F8D5D08,
                               0x56033046FC7B6BAB};

// The sine of a plus so many quarter turns, after Payne and Hanek's reduction.
SOFT long turnedSine64(long a, int quarters) {
    if (abs64(a) >= INF) return NOT_A_NUMBER;
    long angle = abs64(a);
    if (angle >= HALF) {
        // Earlier bits of 2 / pi add only whole turns. The product has two bits of quarters, and 190 of fraction.
        const Magnitude m = unpacked(a);
        const int first = m.exponent + 10, word = first / 64, bit = first % 64;
        const ulong factor = m.bits >> 10;
        ulong window[3];
        for (int i = 0; i < 3; ++i)
            window[i] = kTwoOverPi[word + i] << bit | kTwoOverPi[word + i + 1] >> 1 >> (63 - bit);
        const ulong carried = mul_hi(factor, window[2]), middle = factor * window[1] + carried;
        const ulong top = factor * window[0] + mul_hi(factor, window[1]) + (middle < carried);
        const long high = top << 2 | middle >> 62, sign = high >> 63;
        quarters += (int)((top + (1UL << 61)) >> 62);
        angle = add64(packed64(sign, high ^ sign, -2), packed64(sign, middle << 2 ^ sign, -66));
        angle = multiply64(angle, 0x3FF921FB54442D18L); // pi / 2
    }
    const long square = negate64(multiply64(angle, angle));
    const long sine = quarters & 1 ? taylor64(square, 0, 2) : multiply64(angle, taylor64(square, 1, 2));
    return quarters & 2 ? negate64(sine) : sine;
}
INLINE long sin64(long a) { return turnedSine64(a, 0) ^ (a & SIGN); }
INLINE long cos64(long a) { return turnedSine64(a, 1); }
INLINE long tan64(long a) { return divide64(sin64(a), cos64(a)); }

// Sets each lane of `result` to `call`, which reads the lanes a, b and c.
#define SOFTLY(Result, result, Operand, first, second, third, call)                                                    \
    {                                                                                                                  \
        Operand operands[3][W];                                                                                        \
        Result results[W];                                                                                             \
        STORE_LANES(first, operands[0]);                                                                               \
        STORE_LANES(second, operands[1]);                                                                              \
        STORE_LANES(third, operands[2]);                                                                               \
        _Pragma("unroll 1") for (int lane = 0; lane < W; ++lane) {                                                     \
            const Operand a = operands[0][lane], b = operands[1][lane], c = operands[2][lane];                         \
            results[lane] = call;                                                                                      \
        }                                                                                                              \
        result = LOAD_LANES(results);                                                                                  \
    }
