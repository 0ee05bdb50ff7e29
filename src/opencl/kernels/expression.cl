// The frame of a MAP or ROWS kernel over TENSORS tensors, with SCALARS scalars.

typedef struct {
    long words[SCALARS];
} Scalars;

// A row is shared by `team` work-items. Each starts `jump` elements after the one before, and takes a vector at every
// `step` elements of the next `reach`. The others are places in the table, whose first words are the row's strides.
typedef struct {
    long rows, length, team, jump, step, reach, loop, constants, code;
} Walk;

// Work-items beyond the last row have no elements, but still meet the others at barriers.
#define FIND_ROW()                                                                                                     \
    const long team = walk.team, row = quotient(ITEM, team), start = (ITEM - row * team) * walk.jump;                  \
    const long end = row < walk.rows ? min(walk.length, start + walk.reach) : 0;                                       \
    long offsets[TENSORS];                                                                                             \
    locate(offsets, TENSORS, table + walk.loop, row);                                                                  \
    Table constants = table + walk.constants

#define COUNT_AT(at) ((int)min(end - (at), (long)W))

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
