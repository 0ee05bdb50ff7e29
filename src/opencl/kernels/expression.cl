// The frame of a MAP or ROWS kernel over TENSORS tensors, with SCALARS scalars.

typedef struct {
    long words[SCALARS];
} Scalars;

// A row is shared by `team` work-items. Each starts `jump` elements after the one before, and takes a vector at every
// `step` elements of the next `reach`. The others are places in the table, whose first words are the row's strides.
typedef struct {
    long rows, length, team, jump, step, reach, loop, constants, code;
} Walk;

// The aligned form has its table among its arguments, and knows its RANK, so its first loads wait for no others.
#if ALIGNED
#define CONSTANTS (TENSORS + 1 + RANK * (1 + TENSORS))
typedef struct {
    long words[TABLE_WORDS];
} OwnTable;
#define table ownTable.words
#define LOCATE_ROW(number) LOCATE(offsets, TENSORS, table + TENSORS, RANK, number)
#else
#define CONSTANTS walk.constants
#define LOCATE_ROW(number) locate(offsets, TENSORS, table + walk.loop, number)
#endif

#ifndef TEAM
#define TEAM walk.team
#endif
#ifndef TURNS
#define TURNS 0
#endif

#define MOST_TURNS 8
#define HOLDS (TURNS > 0)
#if HOLDS
typedef uint Index;
#define QUOTIENT(a, b) ((a) / (b))
#else
typedef long Index;
#define QUOTIENT quotient
#endif

// Work-items beyond the last row have no elements, but still meet the others at barriers.
#define FIND_ROW()                                                                                                     \
    const Index item = ITEM, rows = walk.rows, team = TEAM, row = rows == 1 ? item >= team : QUOTIENT(item, team);     \
    const Index start = row < rows ? (item - row * team) * (Index)walk.jump : 0;                                       \
    const Index end = row < rows ? min((Index)walk.length, start + (Index)walk.reach) : 0;                             \
    long offsets[TENSORS];                                                                                             \
    LOCATE_ROW(min(row, rows - 1))

#define COUNT_AT(at) ((int)min(end - (at), (long)W))
#define FOR_EACH_VECTOR(...)                                                                                           \
    for (long at = start; at < end; at += walk.step) {                                                                 \
        const int count = COUNT_AT(at);                                                                                \
        __VA_ARGS__                                                                                                    \
    }

#if ALIGNED
// Strides are 0 or 1, and a vector has all its lanes or none.
#define LOAD(Type, p, stride) ((stride) == 0 ? (V(Type))(*(p)) : JOIN(loadDense_, Type)(p))
#define STORE(Type, p, stride, value)                                                                                  \
    if ((stride) == 0)                                                                                                 \
        *(p) = (value).s0;                                                                                             \
    else if (count > 0 && row < rows)                                                                                  \
    *(global BITS(Type) *)(p) = JOIN(pack_, Type)(value)
#define LOAD_REALS(format, Type, p, stride)                                                                            \
    ((stride) == 0 ? widen_##format((V(Type))(*(p))) : widenBits_##format(*(global const BITS(Type) *)(p)))
#define STORE_REALS(format, Type, p, stride, value)                                                                    \
    if ((stride) == 0)                                                                                                 \
        *(p) = narrow_##format(value).s0;                                                                              \
    else if (count > 0 && row < rows)                                                                                  \
    *(global BITS(Type) *)(p) = narrowBits_##format(value)
#define MASKED(Type, value, identity) (value)
#else
#define LOAD(Type, p, stride) JOIN(load_, Type)(p, stride, count)
#define STORE(Type, p, stride, value) JOIN(store_, Type)(p, stride, count, value)
#define LOAD_REALS(format, Type, p, stride) widen_##format(LOAD(Type, p, stride))
#define STORE_REALS(format, Type, p, stride, value) STORE(Type, p, stride, narrow_##format(value))
#define MASKED(Type, value, identity) (LANES(Type) < (Type)count ? (value) : (V(Type))((Type)(identity)))
#endif

#if HOLDS
// A work-item reads its few vectors at once, and holds them through all passes. Only the last can lie beyond the row,
// and then repeats the row's last. Work-items beyond the last row repeat it too.
#undef FOR_EACH_VECTOR
#define FOR_EACH_VECTOR(...)                                                                                           \
    UNROLLED for (int turn = 0; turn < TURNS; ++turn) {                                                                \
        const long place = (long)start + turn * (long)team * W;                                                        \
        const int count = turn + 1 < TURNS || (uint)place < (uint)walk.length ? W : 0;                                 \
        const long at = turn + 1 < TURNS ? place : min((uint)place, (uint)walk.length - W);                            \
        __VA_ARGS__                                                                                                    \
    }
#define HOLD(Type, held, data, offset)                                                                                 \
    BITS(Type) held[TURNS];                                                                                            \
    FOR_EACH_VECTOR(held[turn] = *(global const BITS(Type) *)((global const Type *)data + offset + at);)
#endif

// A CPU has a running result in each lane. A GPU combines a vector's lanes first, and uses one.
#if GROUP == 1 || W == 1
#define FOLD_RUNNING FOLD
#define ACCUMULATE(Type, COMBINE, result, value, identity)                                                             \
    {                                                                                                                  \
        const V(Type) masked = MASKED(Type, value, identity);                                                          \
        result = COMBINE(result, masked);                                                                              \
    }
#define ACCUMULATE_EXACTLY(Type, total, error, value) COMPENSATE(V(Type), total, error, MASKED(Type, value, 0))
#else
#define FOLD_RUNNING(Type, COMBINE, result, vector) result = (vector).s0;
#define ACCUMULATE(Type, COMBINE, result, value, identity)                                                             \
    {                                                                                                                  \
        Type folded;                                                                                                   \
        FOLD(Type, COMBINE, folded, MASKED(Type, value, identity))                                                     \
        result.s0 = count > 0 ? COMBINE(result.s0, folded) : result.s0;                                                \
    }
#define ACCUMULATE_EXACTLY(Type, total, error, value)                                                                  \
    {                                                                                                                  \
        Type folded;                                                                                                   \
        FOLD(Type, SUM, folded, MASKED(Type, value, 0))                                                                \
        COMPENSATE(Type, total.s0, error.s0, count > 0 ? folded : 0)                                                   \
    }
#endif
// A GPU's work-item with a few terms does without their errors, in both forms.
#define CORRECTED_IF_LONG(total, error)                                                                                \
    (HOLDS || (GROUP > 1 && walk.length <= MOST_TURNS * walk.step) ? total : CORRECTED(total, error))
#define COMPENSATE(Type, total, error, term)                                                                           \
    {                                                                                                                  \
        ADD_EXACTLY(Type, total, error, term)                                                                          \
        if (!HOLDS && (at & 255 * W * team) == 0) SETTLE(Type, total, error)                                           \
    }

// PoCL 3.1's vector forms of these give wrong results, or never return, if another lane is extreme.
#define DEFINE_BY_LANES(Type, name, call)                                                                              \
    RARE V(Type) name##_##Type(V(Type) left, V(Type) right) {                                                          \
        Type a[W], b[W];                                                                                               \
        STORE_LANES(left, a);                                                                                          \
        STORE_LANES(right, b);                                                                                         \
        for (int i = 0; i < W; ++i) a[i] = call;                                                                       \
        return LOAD_LANES(a);                                                                                          \
    }
#define DEFINE_FUNCTIONS(Type)                                                                                         \
    DEFINE_BY_LANES(Type, powers, pow(a[i], b[i]))                                                                     \
    DEFINE_BY_LANES(Type, remainders, fmod(a[i], b[i]))                                                                \
    DEFINE_BY_LANES(Type, sines, sin(a[i]))                                                                            \
    DEFINE_BY_LANES(Type, cosines, cos(a[i]))                                                                          \
    DEFINE_BY_LANES(Type, tangents, tan(a[i]))
DEFINE_FUNCTIONS(float)
#if HAS_F64
DEFINE_FUNCTIONS(double)
#endif

#if PTX
DEFINE_BY_LANES(float, quickQuotients, quickQuotient(a[i], b[i]))
DEFINE_BY_LANES(float, quickExps, quickExp(a[i]))
#else
#define quickQuotients_float(a, b) ((a) / (b))
#define quickExps_float(a, b) exp(a)
#endif

// A driver's log1p may be 2 ulps off, which is more than Softplus can spare.
#if HAS_F64
#define PRECISE_LOG1P(type, a) CONVERT(type, log1p(CONVERT(double, a)))
#else
#define PRECISE_LOG1P(type, a) log1p(a)
#endif
