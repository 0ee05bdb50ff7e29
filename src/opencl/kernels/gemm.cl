// c = alpha * a @ b + beta * c, in one of three forms.

typedef struct {
    long batch, row, column;
} Strides;

typedef struct {
    long batches, m, n, k;
    Strides c, a, b;
    long team;
} Gemm;

#define PARAMETERS global T *c, global const T *a, global const T *b, Gemm g, Real alpha, Real beta

// Finds the tile of a number, and moves the pointers to its batch. Neighbours share their columns of b.
#define FIND_TILE(number, height, width)                                                                               \
    const long down = (g.m + (height)-1) / (height), across = (g.n + (width)-1) / (width);                             \
    const long strip = quotient(number, down), batch = quotient(strip, across);                                        \
    const long m = ((number)-strip * down) * (height), n = (strip - batch * across) * (width);                         \
    const long k = batch < g.batches ? g.k : 0;                                                                        \
    c += batch * g.c.batch, a += batch * g.a.batch, b += batch * g.b.batch

RARE void finish(global T *c, long count, V(Real) sums, Real alpha, Real beta) {
    const int lanes = (int)min(count, (long)W);
    sums *= alpha;
    if (beta != 0) sums += beta * readLanes(c, 1, lanes);
    writeLanes(c, 1, lanes, sums);
}

#if defined(DOTS)
// For b that is dense along k, as weights are. A team of work-items makes ROWS x 4 dot products, with vectors along k.
#define COLUMNS 4
// A CPU has a running sum in each lane. A GPU, which is short of registers, has one.
#if GROUP == 1
typedef V(Real) Sum;
#define ADD_PRODUCTS(sum, x, weights) sum = fma(x, weights, sum);
#define TOTAL(total, sum) FOLD(Real, SUM, total, sum)
#else
typedef Real Sum;
#define ADD_PRODUCTS(sum, x, weights)                                                                                  \
    {                                                                                                                  \
        Real left[W], right[W];                                                                                        \
        STORE_LANES(x, left);                                                                                          \
        STORE_LANES(weights, right);                                                                                   \
        Real part = left[0] * right[0];                                                                                \
        UNROLLED for (int lane = 1; lane < W; ++lane) part = fma(left[lane], right[lane], part);                       \
        sum += part;                                                                                                   \
    }
#define TOTAL(total, sum) total = sum;
#endif
#define ACCUMULATE(READ_A, READ_B)                                                                                     \
    {                                                                                                                  \
        V(Real) weights[COLUMNS];                                                                                      \
        UNROLLED for (int j = 0; j < COLUMNS; ++j) weights[j] = READ_B;                                                \
        UNROLLED for (int i = 0; i < ROWS; ++i) {                                                                      \
            const V(Real) x = READ_A;                                                                                  \
            UNROLLED for (int j = 0; j < COLUMNS; ++j) ADD_PRODUCTS(sums[i][j], x, weights[j])                         \
        }                                                                                                              \
    }

#if ALIGNED
// With more rows, other teams read the same weights.
#define WEIGHTS_AT(p) (ROWS == 1 ? AS_BITS(readOnce(p)) : BITS_AT(p))
#if W == 4
#define AS_BITS as_float4
#else
#define AS_BITS
#endif
// Reads all the vectors of some turns before it uses any.
#define TAKE_TURNS(turns)                                                                                              \
    for (; at + ((turns)-1) * step < k; at += (turns)*step) {                                                          \
        BITS(T) xs[turns][ROWS], held[turns][COLUMNS];                                                                 \
        UNROLLED for (int turn = 0; turn < (turns); ++turn) {                                                          \
            UNROLLED for (int i = 0; i < ROWS; ++i) xs[turn][i] = BITS_AT(rows[i] + at + turn * step);                 \
            UNROLLED for (int j = 0; j < COLUMNS; ++j) held[turn][j] = WEIGHTS_AT(columns[j] + at + turn * step);      \
        }                                                                                                              \
        UNROLLED for (int turn = 0; turn < (turns); ++turn)                                                            \
            ACCUMULATE(widenBits(xs[turn][i]), widenBits(held[turn][j]))                                               \
    }
#endif

KERNEL gemm(PARAMETERS) {
    local Real4 scratch[GROUP];
    const long tile = quotient(ITEM, g.team), member = ITEM - tile * g.team;
    FIND_TILE(tile, ROWS, COLUMNS);
    global const T *rows[ROWS], *columns[COLUMNS];
    Sum sums[ROWS][COLUMNS];
    UNROLLED for (int j = 0; j < COLUMNS; ++j) columns[j] = b + min(n + j, g.n - 1) * g.b.column;
    UNROLLED for (int i = 0; i < ROWS; ++i) {
        rows[i] = a + min(m + i, g.m - 1) * g.a.row;
        UNROLLED for (int j = 0; j < COLUMNS; ++j) sums[i][j] = 0;
    }
    long at = member * W;
#if ALIGNED
    const int step = (int)g.team * W;
    TAKE_TURNS(TURNS)
    if (TURNS > 1) TAKE_TURNS(1)
#else
    if (g.a.column == 1 && g.b.row == 1) {
        for (; at + W <= k; at += g.team * W) ACCUMULATE(readDense(rows[i] + at), readDense(columns[j] + at))
    }
    for (; at < k; at += g.team * W)
        ACCUMULATE(readPadded(rows[i] + at * g.a.column, g.a.column, k - at),
                   readPadded(columns[j] + at * g.b.row, g.b.row, k - at))
#endif

    UNROLLED for (int i = 0; i < ROWS; ++i) {
        Real totals[W] = {0};
        UNROLLED for (int j = 0; j < COLUMNS; ++j) TOTAL(totals[j], sums[i][j]) Real4 four = vload4(0, totals);
        SHARE(Real4, SUM, four, scratch, g.team)
        vstore4(four, 0, totals);
        if (k > 0 && member == 0 && m + i < g.m)
            finish(c + (m + i) * g.c.row + n, min(g.n - n, (long)COLUMNS), LOAD_LANES(totals), alpha, beta);
    }
}

#elif defined(AXPYS)
// For b that is dense along n. A work-item makes ROWS vectors of c. A team shares k, and its members lie apart in the
// work-group, so that neighbours read neighbouring memory.
KERNEL gemm(PARAMETERS) {
    local V(Real) scratch[GROUP];
    const int tiles = GROUP / (int)g.team, member = LOCAL_ITEM / tiles;
    const long tile = (long)get_group_id(0) * tiles + LOCAL_ITEM % tiles;
    FIND_TILE(tile, ROWS, W);
    global const T *rows[ROWS];
    V(Real) sums[ROWS];
    UNROLLED for (int i = 0; i < ROWS; ++i) rows[i] = a + min(m + i, g.m - 1) * g.a.row, sums[i] = 0;
    const int count = (int)min(g.n - n, (long)W);
    // In blocks, since the error of one long running total would grow with k.
    for (long at = member; at < k;) {
        V(Real) block[ROWS];
        UNROLLED for (int i = 0; i < ROWS; ++i) block[i] = 0;
        for (const long end = min(k, at + 256 * g.team); at < end; at += g.team) {
            const V(Real) weights = readLanes(b + at * g.b.row + n * g.b.column, g.b.column, count);
            UNROLLED for (int i = 0; i < ROWS; ++i) block[i] =
                fma(readLanes(rows[i] + at * g.a.column, 0, 1), weights, block[i]);
        }
        UNROLLED for (int i = 0; i < ROWS; ++i) sums[i] += block[i];
    }
    UNROLLED for (int i = 0; i < ROWS; ++i) {
        GATHER_SLICES(V(Real), sums[i], scratch, tiles)
        if (k > 0 && member == 0 && m + i < g.m) finish(c + (m + i) * g.c.row + n, count, sums[i], alpha, beta);
    }
}

#else
// A work-group of 16 x 16 makes a square tile of c from slabs in local memory. A work-item holds PARTS x PARTS blocks
// of 4 x 4, which lie 64 apart so that its reads of the slabs meet no bank twice. W is 4.
#define SIDE (64 * PARTS)
#define DEPTH 16
// Small tiles have the registers to sum k in parts, so that the error grows more slowly with it.
#define SUMS_IN_PARTS (PARTS == 1)
#define SUMMED_DEPTH (2 * DEPTH)

// A work-item's vectors of a slab, along the axis in which the operand is dense. `side` and `depth` are what is left.
INLINE void fetch(Real4 *held, global const T *p, long sideStride, long depthStride, long side, long depth) {
    UNROLLED for (int part = 0; part < PARTS; ++part) {
        const bool isAlongK = depthStride == 1;
        const int s = 64 * part + (isAlongK ? LOCAL_ITEM / 4 : LOCAL_ITEM % 16 * 4),
                  d = isAlongK ? LOCAL_ITEM % 4 * 4 : LOCAL_ITEM / 16;
        const long count = s < side && d < depth ? (isAlongK ? depth - d : side - s) : 0;
        held[part] = readPadded(p + s * sideStride + d * depthStride, isAlongK ? 1 : sideStride, count);
    }
}

INLINE void stage(local Real4 (*slab)[SIDE / 4 + 1], const Real4 *held, bool isAlongK) {
    UNROLLED for (int part = 0; part < PARTS; ++part) {
        if (isAlongK) {
            Real lanes[4];
            vstore4(held[part], 0, lanes);
            UNROLLED for (int d = 0; d < 4;
                          ++d)((local Real *)slab[LOCAL_ITEM % 4 * 4 + d])[64 * part + LOCAL_ITEM / 4] = lanes[d];
        } else {
            slab[LOCAL_ITEM / 16][16 * part + LOCAL_ITEM % 16] = held[part];
        }
    }
}

KERNEL gemm(PARAMETERS) {
    local Real4 aSlab[DEPTH][SIDE / 4 + 1], bSlab[DEPTH][SIDE / 4 + 1];
    const long tile = get_group_id(0);
    FIND_TILE(tile, SIDE, SIDE);
    a += m * g.a.row, b += n * g.b.column;
    const int x = LOCAL_ITEM % 16, y = LOCAL_ITEM / 16;
    Real4 sums[4 * PARTS][PARTS], earlier[4], aHeld[PARTS], bHeld[PARTS];
    UNROLLED for (int i = 0; i < 4; ++i) earlier[i] = 0;
    UNROLLED for (int i = 0; i < 4 * PARTS; ++i) { UNROLLED for (int j = 0; j < PARTS; ++j) sums[i][j] = 0; }
    fetch(aHeld, a, g.a.row, g.a.column, g.m - m, k);
    fetch(bHeld, b, g.b.column, g.b.row, g.n - n, k);
    for (long next = DEPTH; next < g.k + DEPTH; next += DEPTH) {
        stage(aSlab, aHeld, g.a.column == 1);
        stage(bSlab, bHeld, g.b.row == 1);
        SYNC();
        // The next slabs arrive while these are multiplied.
        fetch(aHeld, a + next * g.a.column, g.a.row, g.a.column, g.m - m, k - next);
        fetch(bHeld, b + next * g.b.row, g.b.column, g.b.row, g.n - n, k - next);
        UNROLLED for (int d = 0; d < DEPTH; ++d) {
            Real left[4 * PARTS];
            UNROLLED for (int part = 0; part < PARTS; ++part) vstore4(aSlab[d][16 * part + y], part, left);
            UNROLLED for (int j = 0; j < PARTS; ++j) {
                const Real4 right = bSlab[d][16 * j + x];
                UNROLLED for (int i = 0; i < 4 * PARTS; ++i) sums[i][j] = fma((Real4)(left[i]), right, sums[i][j]);
            }
        }
        if (SUMS_IN_PARTS && (next & (SUMMED_DEPTH - 1)) == 0) {
            UNROLLED for (int i = 0; i < 4; ++i) earlier[i] += sums[i][0], sums[i][0] = 0;
        }
        SYNC();
    }
    UNROLLED for (int i = 0; SUMS_IN_PARTS && i < 4; ++i) sums[i][0] += earlier[i];
    UNROLLED for (int i = 0; i < 4 * PARTS; ++i) {
        UNROLLED for (int j = 0; j < PARTS; ++j) {
            const long row = m + i / 4 * 64 + 4 * y + i % 4, column = n + 64 * j + 4 * x;
            if (row < g.m && column < g.n) finish(c + row * g.c.row + column, g.n - column, sums[i][j], alpha, beta);
        }
    }
}
#endif
