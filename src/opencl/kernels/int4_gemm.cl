// INT4_GEMM for a few rows. A work-item makes ROWS vectors of y, whose lanes are neighbouring columns of a strip. A
// team shares k, and its members lie apart in the work-group, so that neighbours read neighbouring memory.
// Scale holds a scale, and SCALE_FORMAT is its suffix. A turn takes LINES lines of one group.

typedef struct {
    long m, n, lines, linesOfGroup, groups, strip, yPitch, xPitch, team;
    long opaqueZero;
} Int4Gemm;

// The 8 values of x that a line of codes multiplies.
INLINE void readLine(float *values, global const T *p) {
#if W == 4
    const float8 all = (float8)(readDense(p), readDense(p + 4));
    vstore8(all, 0, values);
#else
    UNROLLED for (int j = 0; j < 8; ++j) values[j] = readLanes(p + j, 0, 1).s0;
#endif
}

// The float whose bit 4 * nibble stands for 1. A code in that place adds itself to it, which spares a shift and a
// conversion.
#define BASE(nibble) ((150u - 4 * (nibble)) << 23)

KERNEL multiply(global T *y, global const T *x, global const uint *codes, global const Scale *scales,
                global const float *factor, global const uchar *zeros, global const T *bias, Int4Gemm g) {
    local V(float) scratch[GROUP];
    const int tiles = GROUP / (int)g.team, member = LOCAL_ITEM / tiles;
    const long tile = (long)get_group_id(0) * tiles + LOCAL_ITEM % tiles, down = (g.m + ROWS - 1) / ROWS;
    const long n = quotient(tile, down) * W, m = (tile - n / W * down) * ROWS;
    const long strip = quotient(n, g.strip), column = n - strip * g.strip,
               share = quotient(g.lines / LINES + g.team - 1, g.team) * LINES;
    const long end = n < g.n ? min(g.lines, (member + 1) * share) : 0;
    codes += strip * g.lines * g.strip + column;

    // With one operand that is not constant, a GPU masks and flips in one instruction.
    uint flips[4];
    UNROLLED for (int nibble = 0; nibble < 4; ++nibble) flips[nibble] = (BASE(nibble) | 8u << 4 * nibble) + (uint)g.opaqueZero;
    global const T *rows[ROWS];
    V(float) sums[ROWS];
    UNROLLED for (int i = 0; i < ROWS; ++i) rows[i] = x + min(m + i, g.m - 1) * g.xPitch, sums[i] = 0;
    // On a GPU, the codes are read a turn ahead.
    V(uint) next[LINES];
    UNROLLED for (int l = 0; l < LINES; ++l)
        next[l] = GROUP > 1 && member * share < end ? loadDense_uint(codes + (member * share + l) * g.strip) : 0;
    for (long line = member * share, group = quotient(line, g.linesOfGroup); line < end; ++group) {
        const long place = (strip * g.groups + group) * g.strip + column;
        const V(float) zero = zeros != 0 ? CONVERT(float, loadDense_uchar(zeros + place)) : (V(float))(8);
        const V(float) scale = JOIN(widen_, SCALE_FORMAT)(JOIN(loadDense_, Scale)(scales + place));
        V(float) partial[ROWS][2];
        UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][0] = partial[i][1] = 0;
        for (const long last = min(end, (group + 1) * g.linesOfGroup); line < last; line += LINES) {
            V(uint) words[LINES];
            UNROLLED for (int l = 0; l < LINES; ++l) {
                words[l] = GROUP > 1 ? next[l] : loadDense_uint(codes + (line + l) * g.strip);
                if (GROUP > 1 && line + LINES < end) next[l] = loadDense_uint(codes + (line + LINES + l) * g.strip);
            }
            UNROLLED for (int l = 0; l < LINES; ++l) {
                float values[ROWS][8];
                UNROLLED for (int i = 0; i < ROWS; ++i) readLine(values[i], rows[i] + 8 * (line + l));
                UNROLLED for (int j = 0; j < 8; ++j) {
                    const int nibble = j / 2;
                    const V(uint) code = words[l] >> j % 2 * 16 & 15u << 4 * nibble;
                    const V(float) weights = AS(float, code ^ flips[nibble]) - (as_float(BASE(nibble)) + zero);
                    UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][j % 2] =
                        fma((V(float))(values[i][j]), weights, partial[i][j % 2]);
                }
            }
        }
        UNROLLED for (int i = 0; i < ROWS; ++i) sums[i] = fma(partial[i][0] + partial[i][1], scale, sums[i]);
    }
    UNROLLED for (int i = 0; i < ROWS; ++i) {
        GATHER_SLICES(sums[i], scratch, tiles)
        if (member > 0 || n >= g.n || m + i >= g.m) continue;
        const int count = (int)min(g.n - n, (long)W);
        sums[i] *= *factor;
        writeLanes(y + (m + i) * g.yPitch + n, 1, count, bias != 0 ? sums[i] + readLanes(bias + n, 1, count) : sums[i]);
    }
}
