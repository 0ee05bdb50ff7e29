// INT4_GEMM for a few rows. A work-item makes ROWS vectors of y, whose lanes are neighbouring columns of a strip. A
// team shares k, and its members lie apart in the work-group, so that neighbours read neighbouring memory.
// Scale holds a scale, and SCALE_FORMAT is its suffix.

typedef struct {
    long m, n, lines, linesOfGroup, groups, strip, yPitch, xPitch, team;
} Int4Gemm;

KERNEL multiply(global T *y, global const T *x, global const uint *codes, global const Scale *scales,
                global const float *factor, global const uchar *zeros, global const T *bias, Int4Gemm g) {
    local V(float) scratch[GROUP];
    const int tiles = GROUP / (int)g.team, member = LOCAL_ITEM / tiles;
    const long tile = (long)get_group_id(0) * tiles + LOCAL_ITEM % tiles, down = (g.m + ROWS - 1) / ROWS;
    const long n = quotient(tile, down) * W, m = (tile - n / W * down) * ROWS;
    const long strip = quotient(n, g.strip), column = n - strip * g.strip,
               share = quotient(g.lines + g.team - 1, g.team);
    const long end = n < g.n ? min(g.lines, (member + 1) * share) : 0;
    codes += strip * g.lines * g.strip + column;

    global const T *rows[ROWS];
    V(float) sums[ROWS];
    UNROLLED for (int i = 0; i < ROWS; ++i) rows[i] = x + min(m + i, g.m - 1) * g.xPitch, sums[i] = 0;
    for (long line = member * share, group = quotient(line, g.linesOfGroup); line < end; ++group) {
        const long place = (strip * g.groups + group) * g.strip + column;
        // A code in the low bits of 2^23 is that much more, which spares a conversion.
        const V(float) origin = 0x1p23f + (zeros != 0 ? CONVERT(float, loadDense_uchar(zeros + place)) : (V(float))(8));
        V(float) partial[ROWS][2];
        UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][0] = partial[i][1] = 0;
        for (const long last = min(end, (group + 1) * g.linesOfGroup); line < last; ++line) {
            const V(uint) words = loadDense_uint(codes + line * g.strip) ^ 0x88888888u;
            UNROLLED for (int j = 0; j < 8; ++j) {
                const V(float) weights = AS(float, (words >> (j % 2 * 16 + j / 2 * 4) & 15u) | 0x4B000000u) - origin;
                UNROLLED for (int i = 0; i < ROWS; ++i) partial[i][j % 2] =
                    fma(readLanes(rows[i] + 8 * line + j, 0, 1), weights, partial[i][j % 2]);
            }
        }
        const V(float) scale = JOIN(widen_, SCALE_FORMAT)(JOIN(loadDense_, Scale)(scales + place));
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
