// Attention by an online softmax. One kernel attends, and if that splits the keys among work-groups (flash-decoding),
// one merges. The query heads of a group are rows of one tile, and share each key. A tile has ROWS rows, and DIM is a
// power of two that holds a head.

typedef struct {
    long outer, head, token;
} Strides;

typedef struct {
    long sequences, queries, kvHeads, group, headDim, valueDim;
    long pageSize, tablePitch, slopeStride;
    long keysBefore, keysAfter, chunk; // That a query sees, beside its own.
    long tiles, splits;
    long isAligned; // Whether all heads of k and v are whole, aligned vectors.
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

#define LIST_PARAMETERS global const void *lengths, global const void *queryStarts, global const void *keyStarts
#define LISTS lengths, queryStarts, keyStarts

// The nearest valid index to an entry, which keeps the kernel inside its tensors. Any fault is reported if there is a
// record for it.
INLINE long validEntryOf(global const void *data, List list, long offset, global long *faults) {
    const long index = entryOf(data, list, offset);
    if (faults != 0) isAdmitted(index, list.range, faults);
    return max(min(index, list.range.most), list.range.least);
}

INLINE long2 segmentOf(global const void *starts, List list, long n, global long *faults) {
    const long first = validEntryOf(starts, list, n * list.stride, faults);
    list.range.least = first;
    return (long2)(first, validEntryOf(starts, list, (n + 1) * list.stride, faults) - first);
}

INLINE Sequence sequenceOf(Attention p, LIST_PARAMETERS, long n, global long *faults) {
    long2 queries = (long2)(0, p.queries), keys = (long2)(0, p.lengths.range.most);
    if (p.lengths.bytes > 0) keys.y = validEntryOf(lengths, p.lengths, n * p.lengths.stride, faults);
    if (p.keyStarts.bytes > 0) keys = segmentOf(keyStarts, p.keyStarts, n, faults);
    if (p.queryStarts.bytes > 0) queries = segmentOf(queryStarts, p.queryStarts, n, faults);
    const Sequence s = {queries.x, queries.y, keys.x, keys.y};
    return s;
}

// By a whole work-group.
RARE void checkSequence(Attention p, LIST_PARAMETERS, global const void *tables, long n, global long *faults) {
    const Sequence s = sequenceOf(p, LISTS, n, faults);
    if (p.tables.bytes == 0 || s.queries == 0) return;
    for (long page = quotient(firstKeyOf(p, s.keys - s.queries), p.pageSize) + LOCAL_ITEM; page * p.pageSize < s.keys;
         page += GROUP)
        validEntryOf(tables, p.tables, n * p.tablePitch + page * p.tables.stride, faults);
}

#define VECTORS (DIM / W)

// Row r of a sequence is head r % group of query r / group. A tile may have no rows.
typedef struct {
    Sequence s;
    long sequence, kvHead, firstRow, rows;
} Tile;

// With packed queries the host knows no length, so each sequence has tiles to spare.
INLINE long firstTileOf(Attention p, global const void *queryStarts, long n) {
    return validEntryOf(queryStarts, p.queryStarts, n * p.queryStarts.stride, 0) * p.group / ROWS + n;
}

INLINE Tile tileOf(Attention p, LIST_PARAMETERS, long number) {
    const long tile = quotient(number, p.kvHeads);
    long n = 0, first;
    if (p.queryStarts.bytes > 0) {
        for (long end = p.sequences; end - n > 1;) {
            const long middle = (n + end) / 2;
            if (firstTileOf(p, queryStarts, middle) <= tile)
                n = middle;
            else
                end = middle;
        }
        first = firstTileOf(p, queryStarts, n);
    } else {
        const long each = quotient(p.tiles, p.sequences);
        n = quotient(tile, each);
        first = n * each;
    }
    const Sequence s = sequenceOf(p, LISTS, n, 0);
    const long firstRow = max(tile - first, 0L) * ROWS;
    const long rows = tile < first ? 0 : clamp(s.queries * p.group - firstRow, 0L, (long)ROWS);
    const Tile result = {s, n, number - tile * p.kvHeads, firstRow, rows};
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
#define MERGED (GROUP > 1 ? 16 : 1)
KERNEL merge(global T *out, global float *lse, LIST_PARAMETERS, global const V(float) * parts,
             global const Softmax *softmaxes, Attention p) {
    const long number = ITEM / (ROWS * VECTORS);
    const int row = ITEM / VECTORS % ROWS, vector = ITEM % VECTORS;
    if (number >= p.tiles * p.kvHeads || vector * W >= p.valueDim) return;
    const Tile t = tileOf(p, LISTS, number);
    if (row >= t.rows) return;
    const long first = number * p.splits * ROWS + row, end = first + p.splits * ROWS;
    Softmax whole = {-FLT_MAX, 0};
    V(float) sums = 0;
    // In batches, whose loads are under way together.
    for (long at = first; at < end; at += MERGED * ROWS) {
        Softmax softmax[MERGED];
        V(float) part[MERGED];
        float maximum = whole.maximum;
        UNROLLED for (int b = 0; b < MERGED; ++b) {
            const long i = min(at + b * ROWS, end - ROWS);
            softmax[b] = softmaxes[i], part[b] = parts[i * VECTORS + vector];
            maximum = maxOfFloats(maximum, softmax[b].maximum);
        }
        const float decay = exp(whole.maximum - maximum);
        whole.maximum = maximum, whole.total *= decay, sums *= decay;
        UNROLLED for (int b = 0; b < MERGED; ++b) {
            const float weight = exp(softmax[b].maximum - maximum);
            const bool isNew = at + b * ROWS < end;
            whole.total += isNew ? weight * softmax[b].total : 0;
            sums += isNew ? weight * part[b] : 0;
        }
    }
    finish(out, lse, p, t, row, vector * W, sums, whole);
}
#else

// A turn takes KEYS keys. To score them, SCORERS work-items take a key. For the softmax, a TEAM takes a row. To add the
// values, a work-item takes one of the SLICES of the keys, and one of a head's vectors, or on a CPU all of them.
#define TEAM (GROUP > 1 ? GROUP / ROWS : 1)
#define OWN_ROWS (GROUP > 1 ? 1 : ROWS)
#define SLICES (GROUP > 1 ? GROUP / VECTORS : 1)
#define OWN_VECTORS (GROUP > 1 ? 1 : VECTORS)
// The aligned vectors that a work-item of a GPU reads before it uses any.
#define BATCH (VECTORS / SCORERS < 8 ? VECTORS / SCORERS : 8)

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
              global const void *tables, global const float *slopes, LIST_PARAMETERS, global V(float) * parts,
              global Softmax *softmaxes, Attention p, global long *faults) {
    local V(float) queries[ROWS][VECTORS], scores[ROWS][KEYS * SCORERS / W]; // The scores become scratch for a GPU.
    local long values[KEYS];
    local float scratch[GROUP];
    local Row rows[ROWS];
    const long block = get_group_id(0), number = quotient(block, p.splits), split = block - number * p.splits;
    if (block < p.sequences) checkSequence(p, LISTS, tables, block, faults);
    const Tile t = tileOf(p, LISTS, number);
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

    // The turns are summed with their rounding errors, which would otherwise grow with the number of keys.
    V(float) sums[OWN_VECTORS][ROWS], errors[OWN_VECTORS][ROWS];
    Softmax softmax[OWN_ROWS]; // With a member's part of the total.
    float errorOfTotal[OWN_ROWS];
    for (int i = 0; i < OWN_VECTORS; ++i) {
        UNROLLED for (int r = 0; r < ROWS; ++r) sums[i][r] = errors[i][r] = 0;
    }
    for (int i = 0; i < OWN_ROWS; ++i) softmax[i].maximum = -FLT_MAX, softmax[i].total = errorOfTotal[i] = 0;
    SYNC();

    for (long turn = start; turn < end; turn += KEYS) {
        const int count = (int)min(end - turn, (long)KEYS);
        for (int j = LOCAL_ITEM / SCORERS; j < KEYS; j += GROUP / SCORERS) {
            if (SCORERS == 1 && j >= count) {
                UNROLLED for (int r = 0; r < ROWS; ++r)((local float *)scores[r])[j] = -INFINITY;
                continue;
            }
            // No row sees a key beyond the count.
            long page = t.sequence, slot = t.s.firstKey + turn + min(j, count - 1);
            if (p.tables.bytes > 0) {
                const long entry = quotient(slot, p.pageSize);
                slot -= entry * p.pageSize;
                page = validEntryOf(tables, p.tables, t.sequence * p.tablePitch + entry * p.tables.stride, 0);
            }
            const int scorer = LOCAL_ITEM % SCORERS, headDim = p.headDim;
            if (scorer == 0) values[j] = page * p.v.outer + t.kvHead * p.v.head + slot * p.v.token;
            global const T *const key = k + page * p.k.outer + t.kvHead * p.k.head + slot * p.k.token;
            V(float) products[ROWS];
            UNROLLED for (int r = 0; r < ROWS; ++r) products[r] = 0;
            int d = scorer * W;
            for (; GROUP > 1 && p.isAligned && d < headDim; d += BATCH * SCORERS * W) {
                BITS(T) held[BATCH];
                UNROLLED for (int b = 0; b < BATCH; ++b) held[b] = BITS_AT(key + min(d + b * SCORERS * W, headDim - W));
                UNROLLED for (int b = 0; b < BATCH; ++b) {
                    const V(float) part = widenBits(d + b * SCORERS * W < headDim ? held[b] : (BITS(T))(0));
                    UNROLLED for (int r = 0; r < ROWS; ++r) products[r] =
                        fma(queries[r][d / W + b * SCORERS], part, products[r]);
                }
            }
            for (; d < headDim; d += SCORERS * W) {
                const V(float) part = d + W <= headDim ? readDense(key + d) : readPadded(key + d, 1, headDim - d);
                UNROLLED for (int r = 0; r < ROWS; ++r) products[r] = fma(queries[r][d / W], part, products[r]);
            }
            UNROLLED for (int first = 0; first < ROWS; first += SCORERS) {
                float own;
                UNROLLED for (int r = 0; r < SCORERS; ++r) {
                    float product;
                    FOLD(float, SUM, product, products[first + r])
                    if (SCORERS > 1) SHARE(float, SUM, product, scratch, SCORERS)
                    if (r == 0 || r == scorer) own = product;
                }
                ((local float *)scores[first + scorer])[j] = scoreOf(p, &rows[first + scorer], turn + j, own);
            }
        }
        SYNC();

        for (int i = 0; i < OWN_ROWS; ++i) {
            const int r = i + LOCAL_ITEM / TEAM;
            V(float) greatest = softmax[i].maximum, total = 0;
            for (int j = LOCAL_ITEM % TEAM; j < KEYS / W; j += TEAM) greatest = MAX(greatest, scores[r][j]);
            float maximum, ofTurn;
            FOLD(float, MAX, maximum, greatest)
            SHARE(float, maxOfFloats, maximum, scratch, TEAM)
            for (int j = LOCAL_ITEM % TEAM; j * W < count; j += TEAM)
                total += scores[r][j] = exp(scores[r][j] - maximum);
            FOLD(float, SUM, ofTurn, total)
            const float decay = exp(softmax[i].maximum - maximum);
            softmax[i].maximum = maximum;
            softmax[i].total *= decay, errorOfTotal[i] *= decay;
            ADD_EXACTLY(float, softmax[i].total, errorOfTotal[i], ofTurn)
            if (LOCAL_ITEM % TEAM == 0) rows[r].decay = decay;
        }
        SYNC();

        for (int i = 0; i < OWN_VECTORS; ++i) {
            const int d = (i + LOCAL_ITEM % VECTORS) * W, lanes = min((int)p.valueDim - d, W);
            V(float) ofTurn[ROWS];
            UNROLLED for (int r = 0; r < ROWS; ++r) ofTurn[r] = 0;
            int j = LOCAL_ITEM / VECTORS;
            for (; GROUP > 1 && p.isAligned && j < count && lanes > 0; j += BATCH * SLICES) {
                BITS(T) held[BATCH];
                UNROLLED for (int b = 0; b < BATCH; ++b) held[b] =
                    BITS_AT(v + values[min(j + b * SLICES, count - 1)] + d);
                UNROLLED for (int b = 0; b < BATCH; ++b) {
                    const V(float) value = widenBits(j + b * SLICES < count ? held[b] : (BITS(T))(0));
                    UNROLLED for (int r = 0; r < ROWS; ++r) ofTurn[r] =
                        fma((V(float))(((local float *)scores[r])[min(j + b * SLICES, count - 1)]), value, ofTurn[r]);
                }
            }
            for (; j < count && lanes > 0; j += SLICES) {
                const V(float) value = readLanes(v + values[j] + d, 1, lanes);
                UNROLLED for (int r = 0; r < ROWS; ++r) ofTurn[r] =
                    fma((V(float))(((local float *)scores[r])[j]), value, ofTurn[r]);
            }
            UNROLLED for (int r = 0; r < ROWS; ++r) {
                sums[i][r] *= rows[r].decay, errors[i][r] *= rows[r].decay;
                ADD_EXACTLY(V(float), sums[i][r], errors[i][r], ofTurn[r])
            }
        }
        SYNC();
    }

    for (int i = 0; i < OWN_ROWS; ++i) {
        softmax[i].total = CORRECTED(softmax[i].total, errorOfTotal[i]);
        SHARE(float, SUM, softmax[i].total, scratch, TEAM)
        if (LOCAL_ITEM % TEAM == 0) rows[i + LOCAL_ITEM / TEAM].softmax = softmax[i];
    }
    UNROLLED for (int r = 0; r < ROWS; ++r) {
        for (int i = 0; i < OWN_VECTORS; ++i) {
            const int vector = i + LOCAL_ITEM;
            sums[i][r] = CORRECTED(sums[i][r], errors[i][r]);
            GATHER_SLICES(V(float), sums[i][r], (local V(float) *)scores, VECTORS)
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
