// Attention by an online softmax. One kernel checks the lists of indices, one attends, and if that splits the keys
// among work-groups (flash-decoding), one merges. The query heads of a group are rows of one tile, and share each key.
// A tile has ROWS rows, and DIM is a power of two that holds a head.

typedef struct {
    long outer, head, token;
} Strides;

typedef struct {
    long sequences, queries, kvHeads, group, headDim, valueDim;
    long pageSize, tablePitch, slopeStride;
    long keysBefore, keysAfter, chunk; // That a query sees, beside its own.
    long tiles, splits;
    Strides out, lse, q, k, v;
    List lengths, tables, queryStarts, keyStarts;
    float scale, softcap;
} Attention;

typedef struct {
    long firstQuery, queries, firstKey, keys;
} Sequence;

INLINE long startOfChunk(long position, long chunk) { return position - (position % chunk + chunk) % chunk; }
INLINE long firstKeyOf(Attention p, long position) {
    return max(max(position - p.keysBefore, p.chunk > 0 ? startOfChunk(position, p.chunk) : 0), 0L);
}
INLINE long endKeyOf(Attention p, long position, long keys) {
    return min(min(position + p.keysAfter + 1, p.chunk > 0 ? startOfChunk(position, p.chunk) + p.chunk : keys), keys);
}

#if defined(CHECKS)
// The nearest index that is valid, which keeps later kernels inside their tensors.
static long checked(long index, Range range, global long *faults) {
    isAdmitted(index, range, faults);
    return max(min(index, range.most), range.least);
}

static long2 segmentOf(global const void *starts, List list, long n, global long *faults) {
    const long first = checked(entryOf(starts, list, n * list.stride), list.range, faults);
    list.range.least = first;
    return (long2)(first, checked(entryOf(starts, list, (n + 1) * list.stride), list.range, faults) - first);
}

// A work-group for each sequence.
KERNEL check(global Sequence *sequences, global const void *lengths, global const void *tables,
             global const void *queryStarts, global const void *keyStarts, Attention p, global long *faults) {
    const long n = get_group_id(0);
    long2 queries = (long2)(0, p.queries), keys = (long2)(0, p.lengths.range.most);
    if (p.lengths.bytes > 0)
        keys.y = checked(entryOf(lengths, p.lengths, n * p.lengths.stride), p.lengths.range, faults);
    if (p.keyStarts.bytes > 0) keys = segmentOf(keyStarts, p.keyStarts, n, faults);
    if (p.queryStarts.bytes > 0) queries = segmentOf(queryStarts, p.queryStarts, n, faults);
    const Sequence s = {queries.x, queries.y, keys.x, keys.y};
    if (LOCAL_ITEM == 0) sequences[n] = s;
    if (p.tables.bytes == 0 || s.queries == 0) return;
    for (long page = firstKeyOf(p, s.keys - s.queries) / p.pageSize + LOCAL_ITEM; page * p.pageSize < s.keys;
         page += GROUP)
        checked(entryOf(tables, p.tables, n * p.tablePitch + page * p.tables.stride), p.tables.range, faults);
}
#else

#define VECTORS (DIM / W)

// Row r of a sequence is head r % group of query r / group. A tile may have no rows.
typedef struct {
    Sequence s;
    long sequence, kvHead, firstRow, rows;
} Tile;

// With packed queries the host knows no length, so each sequence has tiles to spare.
INLINE long firstTileOf(Attention p, global const Sequence *sequences, long n) {
    return sequences[n].firstQuery * p.group / ROWS + n;
}

INLINE Tile tileOf(Attention p, global const Sequence *sequences, long number) {
    const long tile = quotient(number, p.kvHeads);
    long n = 0, first;
    if (p.queryStarts.bytes > 0) {
        for (long end = p.sequences; end - n > 1;) {
            const long middle = (n + end) / 2;
            if (firstTileOf(p, sequences, middle) <= tile)
                n = middle;
            else
                end = middle;
        }
        first = firstTileOf(p, sequences, n);
    } else {
        const long each = quotient(p.tiles, p.sequences);
        n = quotient(tile, each);
        first = n * each;
    }
    const long firstRow = max(tile - first, 0L) * ROWS;
    const long rows = tile < first ? 0 : clamp(sequences[n].queries * p.group - firstRow, 0L, (long)ROWS);
    const Tile result = {sequences[n], n, number - tile * p.kvHeads, firstRow, rows};
    return result;
}

INLINE long queryOf(Attention p, Tile t, int row) { return quotient(t.firstRow + row, p.group); }
INLINE long headOf(Attention p, Tile t, int row) {
    return (t.kvHead - queryOf(p, t, row)) * p.group + t.firstRow + row;
}
INLINE long positionOf(Attention p, Tile t, int row) { return t.s.keys - t.s.queries + queryOf(p, t, row); }
INLINE long offsetOf(Attention p, Tile t, int row, Strides strides) {
    return t.sequence * strides.outer + headOf(p, t, row) * strides.head +
           (t.s.firstQuery + queryOf(p, t, row)) * strides.token;
}

// A row's softmax so far. Its maximum is finite, so that a hidden score minus it is not NaN.
typedef struct {
    float maximum, total;
} Softmax;

RARE void finish(global T *out, global float *lse, Attention p, Tile t, int row, int d, V(float) sums,
                 Softmax softmax) {
    const V(float) mean = softmax.total == 0 ? (V(float))(0) : sums / softmax.total;
    writeLanes(out + offsetOf(p, t, row, p.out) + d, 1, min((int)p.valueDim - d, W), mean);
    if (lse != 0 && d == 0) lse[offsetOf(p, t, row, p.lse)] = softmax.maximum + log(softmax.total);
}

#if defined(MERGES)
KERNEL merge(global T *out, global float *lse, global const Sequence *sequences, global const V(float) * parts,
             global const Softmax *softmaxes, Attention p) {
    const long number = ITEM / (ROWS * VECTORS);
    const int row = ITEM / VECTORS % ROWS, vector = ITEM % VECTORS;
    if (number >= p.tiles * p.kvHeads || vector * W >= p.valueDim) return;
    const Tile t = tileOf(p, sequences, number);
    if (row >= t.rows) return;
    const long first = number * p.splits * ROWS + row, end = first + p.splits * ROWS;
    Softmax whole = {-FLT_MAX, 0};
    V(float) sums = 0;
    for (long i = first; i < end; i += ROWS) whole.maximum = MAX(whole.maximum, softmaxes[i].maximum);
    for (long i = first; i < end; i += ROWS) {
        const float weight = exp(softmaxes[i].maximum - whole.maximum);
        whole.total += weight * softmaxes[i].total;
        sums += weight * parts[i * VECTORS + vector];
    }
    finish(out, lse, p, t, row, vector * W, sums, whole);
}
#else

// A turn takes KEYS keys. To score them, a work-item takes a key. For the softmax, a TEAM takes a row. To add the
// values, a work-item takes one of the SLICES of the keys, and one of a head's vectors, or on a CPU all of them.
#define TEAM (GROUP > 1 ? GROUP / ROWS : 1)
#define OWN_ROWS (GROUP > 1 ? 1 : ROWS)
#define SLICES (GROUP > 1 ? GROUP / VECTORS : 1)
#define OWN_VECTORS (GROUP > 1 ? 1 : VECTORS)

typedef struct {
    long position, firstKey, endKey;
    float slope, decay;
    Softmax softmax;
} Row;

RARE float capped(float score, float softcap) { return tanh(score / softcap) * softcap; }

INLINE float scoreOf(Attention p, local const Row *row, long key, float product) {
    float score = product * p.scale;
    if (p.softcap > 0) score = capped(score, p.softcap);
    score = fma(row->slope, -fabs((float)(key - row->position)), score);
    return key >= row->firstKey && key < row->endKey ? score : -INFINITY;
}

KERNEL attend(global T *out, global float *lse, global const T *q, global const T *k, global const T *v,
              global const void *tables, global const float *slopes, global const Sequence *sequences,
              global V(float) * parts, global Softmax *softmaxes, Attention p) {
    local V(float) queries[ROWS][VECTORS], scores[ROWS][KEYS / W];
    local long values[KEYS];
    local float scratch[GROUP];
    local Row rows[ROWS];
    const long block = get_group_id(0), number = quotient(block, p.splits), split = block - number * p.splits;
    const Tile t = tileOf(p, sequences, number);
    const int last = max((int)t.rows - 1, 0);

    for (int i = LOCAL_ITEM; i < ROWS * VECTORS; i += GROUP) {
        const int r = i / VECTORS, d = i % VECTORS * W;
        queries[r][i % VECTORS] = readPadded(q + offsetOf(p, t, r, p.q) + d, 1, r < t.rows ? p.headDim - d : 0);
    }
    for (int r = LOCAL_ITEM; r < ROWS; r += GROUP) {
        const long position = positionOf(p, t, min(r, last));
        const float slope = slopes != 0 && r < t.rows ? slopes[headOf(p, t, r) * p.slopeStride] : 0;
        const Row row = {position, firstKeyOf(p, position), endKeyOf(p, position, t.s.keys), slope, 0, {-FLT_MAX, 0}};
        rows[r] = row;
    }
    const long firstKey = firstKeyOf(p, positionOf(p, t, 0));
    const long keys = t.rows > 0 ? max(endKeyOf(p, positionOf(p, t, last), t.s.keys) - firstKey, 0L) : 0;
    const long share = quotient(keys + p.splits * KEYS - 1, p.splits * KEYS) * KEYS;
    const long start = firstKey + split * share, end = min(start + share, firstKey + keys);

    V(float) sums[OWN_VECTORS][ROWS];
    Softmax softmax[OWN_ROWS]; // With a member's part of the total.
    for (int i = 0; i < OWN_VECTORS; ++i) {
        UNROLLED for (int r = 0; r < ROWS; ++r) sums[i][r] = 0;
    }
    for (int i = 0; i < OWN_ROWS; ++i) softmax[i].maximum = -FLT_MAX, softmax[i].total = 0;
    SYNC();

    for (long turn = start; turn < end; turn += KEYS) {
        const int count = (int)min(end - turn, (long)KEYS);
        for (int j = LOCAL_ITEM; j < KEYS; j += GROUP) {
            if (j >= count) {
                UNROLLED for (int r = 0; r < ROWS; ++r)((local float *)scores[r])[j] = -INFINITY;
                continue;
            }
            long page = t.sequence, slot = t.s.firstKey + turn + j;
            if (p.tables.bytes > 0) {
                const long entry = quotient(slot, p.pageSize);
                slot -= entry * p.pageSize;
                page = clamp(entryOf(tables, p.tables, t.sequence * p.tablePitch + entry * p.tables.stride), 0L,
                             p.tables.range.most);
            }
            values[j] = page * p.v.outer + t.kvHead * p.v.head + slot * p.v.token;
            global const T *const key = k + page * p.k.outer + t.kvHead * p.k.head + slot * p.k.token;
            V(float) products[ROWS];
            UNROLLED for (int r = 0; r < ROWS; ++r) products[r] = 0;
            for (int d = 0; d < p.headDim; d += W) {
                const V(float) part = d + W <= p.headDim ? readDense(key + d) : readPadded(key + d, 1, p.headDim - d);
                UNROLLED for (int r = 0; r < ROWS; ++r) products[r] = fma(queries[r][d / W], part, products[r]);
            }
            UNROLLED for (int r = 0; r < ROWS; ++r) {
                float product;
                FOLD(float, SUM, product, products[r])
                ((local float *)scores[r])[j] = scoreOf(p, &rows[r], turn + j, product);
            }
        }
        SYNC();

        for (int i = 0; i < OWN_ROWS; ++i) {
            const int r = i + LOCAL_ITEM / TEAM;
            V(float) greatest = softmax[i].maximum, total = 0;
            for (int j = LOCAL_ITEM % TEAM; j < KEYS / W; j += TEAM) greatest = MAX(greatest, scores[r][j]);
            float maximum, added;
            FOLD(float, MAX, maximum, greatest)
            SHARE(float, MAX, maximum, scratch, TEAM)
            for (int j = LOCAL_ITEM % TEAM; j * W < count; j += TEAM)
                total += scores[r][j] = exp(scores[r][j] - maximum);
            FOLD(float, SUM, added, total)
            const float decay = exp(softmax[i].maximum - maximum);
            softmax[i].maximum = maximum;
            softmax[i].total = fma(softmax[i].total, decay, added);
            if (LOCAL_ITEM % TEAM == 0) rows[r].decay = decay;
        }
        SYNC();

        for (int i = 0; i < OWN_VECTORS; ++i) {
            const int d = (i + LOCAL_ITEM % VECTORS) * W, lanes = min((int)p.valueDim - d, W);
            V(float) added[ROWS];
            UNROLLED for (int r = 0; r < ROWS; ++r) added[r] = 0;
            for (int j = LOCAL_ITEM / VECTORS; j < count && lanes > 0; j += SLICES) {
                const V(float) value = readLanes(v + values[j] + d, 1, lanes);
                UNROLLED for (int r = 0; r < ROWS; ++r) added[r] =
                    fma((V(float))(((local float *)scores[r])[j]), value, added[r]);
            }
            UNROLLED for (int r = 0; r < ROWS; ++r) sums[i][r] = fma(sums[i][r], (V(float))(rows[r].decay), added[r]);
        }
        SYNC();
    }

    for (int i = 0; i < OWN_ROWS; ++i) {
        SHARE(float, SUM, softmax[i].total, scratch, TEAM)
        if (LOCAL_ITEM % TEAM == 0) rows[i + LOCAL_ITEM / TEAM].softmax = softmax[i];
    }
    UNROLLED for (int r = 0; r < ROWS; ++r) {
        for (int i = 0; i < OWN_VECTORS; ++i) {
            const int vector = i + LOCAL_ITEM;
            GATHER_SLICES(sums[i][r], (local V(float) *)scores, VECTORS)
            if (r >= t.rows || vector * W >= p.valueDim) continue;
            if (p.splits == 1) {
                finish(out, lse, p, t, r, vector * W, sums[i][r], rows[r].softmax);
            } else {
                parts[(block * ROWS + r) * VECTORS + vector] = sums[i][r];
                if (vector == 0) softmaxes[block * ROWS + r] = rows[r].softmax;
            }
        }
    }
}
#endif
#endif
