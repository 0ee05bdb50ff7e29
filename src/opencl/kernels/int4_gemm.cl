// INT4_GEMM for a few rows. A work-item makes ROWS vectors of y, whose lanes are neighbouring columns of a strip. A
// team shares k, and its members lie apart in the work-group, so that neighbours read neighbouring memory.
// A strip has STRIP columns. Scale holds a scale, and SCALE_FORMAT is its suffix. A turn takes LINES lines of one
// group.

typedef struct {
    long m, n, lines, linesOfGroup, groups, yPitch, xPitch;
    long tileBits, share; // A work-group has 2^tileBits tiles, and a member so many lines.
    long opaqueZero;
} Int4Gemm;

// On a GPU a vector of x has 4 values, and a turn reads all that it needs before it uses any.
#if GROUP == 1
#define CODES_AT(p) loadDense_uint(p)
#define READ_X(line)
#define X(i, l, j) readLanes(rows[i] + 8 * (line + l) + j, 0, 1)
#else
#define CODES_AT(p) (ALIGNED && ROWS == 1 ? readOnce(p) : loadDense_uint(p))
#define READ_X(line)                                                                                                   \
    float values[ROWS][8 * LINES];                                                                                     \
    UNROLLED for (int i = 0; i < ROWS; ++i) {                                                                          \
        UNROLLED for (int v = 0; v < 2 * LINES; ++v) vstore4(readDense(rows[i] + 8 * line + 4 * v), v, values[i]);     \
    }
#define X(i, l, j) (V(float))(values[i][8 * l + j])
#endif

// The float whose bit 4 * nibble stands for 1. A code in that place adds itself to it, which spares a shift and a
// conversion.
#define BASE(nibble) ((150u - 4 * (nibble)) << 23)

KERNEL multiply(global T *y, global const T *x, global const uint *codes, global const Scale *scales,
                global const float *factor, global const uchar *zeros, global const T *bias, Int4Gemm g) {
    local V(float) scratch[GROUP];
    const int tiles = GROUP == 1 ? 1 : 1 << (int)g.tileBits, member = LOCAL_ITEM >> (int)g.tileBits;
    const long tile = (long)get_group_id(0) * tiles + (LOCAL_ITEM & (tiles - 1)),
               down = ROWS == 1 ? 1 : (g.m + ROWS - 1) / ROWS;
    const long n = quotient(tile, down) * W, m = (tile - n / W * down) * ROWS;
    const long strip = quotient(n, STRIP), column = n - strip * STRIP, share = g.share;
    const long end = n < g.n ? min(g.lines, (member + 1) * share) : 0;
    codes += strip * g.lines * STRIP + column;

    // With one operand that is not constant, a GPU masks and flips in one instruction.
    uint flips[4];
    UNROLLED for (int nibble = 0; nibble < 4; ++nibble) flips[nibble] =
        (BASE(nibble) | 8u << 4 * nibble) + (uint)g.opaqueZero;
    global const T *rows[ROWS];
    V(float) sums[ROWS];
    UNROLLED for (int i = 0; i < ROWS; ++i) rows[i] = x + min(m + i, g.m - 1) * g.xPitch, sums[i] = 0;
    for (long line = member * share, group = quotient(line, g.linesOfGroup); line < end; ++group) {
        const long place = (strip * g.groups + group) * STRIP + column;
        const V(float) zero = HAS_ZEROS ? CONVERT(float, loadDense_uchar(zeros + place)) : (V(float))(8);
        const V(float) scale = JOIN(widen_, SCALE_FORMAT)(JOIN(loadDense_, Scale)(scales + place));
        V(float) partial[ROWS][2];
        UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][0] = partial[i][1] = 0;
        _Pragma("unroll 1") for (const long last = min(end, (group + 1) * g.linesOfGroup); line < last; line += LINES) {
            READ_X(line)
            V(uint) words[LINES];
            UNROLLED for (int l = 0; l < LINES; ++l) words[l] = CODES_AT(codes + line * STRIP + l * STRIP);
#if GROUP > 1
            // This changes nothing, but makes all arithmetic wait for all loads. Compilers otherwise issue one at a
            // time.
            uint tie = (uint)g.opaqueZero;
            UNROLLED for (int l = 0; l < LINES; ++l) tie &= words[l].s0;
            UNROLLED for (int nibble = 0; nibble < 4; ++nibble) flips[nibble] |= tie;
#endif
            UNROLLED for (int l = 0; l < LINES; ++l) {
                UNROLLED for (int j = 0; j < 8; ++j) {
                    const int nibble = j / 2;
                    const V(uint) code = words[l] >> j % 2 * 16 & 15u << 4 * nibble;
                    const V(float) weights = AS(float, code ^ flips[nibble]) - (as_float(BASE(nibble)) + zero);
                    UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][j % 2] =
                        fma(X(i, l, j), weights, partial[i][j % 2]);
                }
            }
        }
        UNROLLED for (int i = 0; i < ROWS; ++i) sums[i] = fma(partial[i][0] + partial[i][1], scale, sums[i]);
    }
    UNROLLED for (int i = 0; i < ROWS; ++i) {
        GATHER_SLICES(V(float), sums[i], scratch, tiles)
        if (member > 0 || n >= g.n || m + i >= g.m) continue;
        const int count = (int)min(g.n - n, (long)W);
        sums[i] *= *factor;
        writeLanes(y + (m + i) * g.yPitch + n, 1, count, bias != 0 ? sums[i] + readLanes(bias + n, 1, count) : sums[i]);
    }
}
