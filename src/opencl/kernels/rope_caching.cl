// NormRoPECaching. A team takes one head of one token, and each member some of its pairs, so q_out may be q. NORMS says
// whether any head is normalised.

// Queries, keys or values. The queries go to the rows of one page.
typedef struct {
    long heads, size, pairs, xToken, xHead, yPage, yHead, yRow;
} Part;

typedef struct {
    Part q, k, v;
    long tokens, pageSize, sinPitch, cosPitch, adjacent, team;
    List positions, slots;
    float epsilon, weightOffset;
} RopeCaching;

// -1 for padding, and for a fault.
INLINE long indexAt(global const void *data, List list, long token, global long *faults) {
    const long index = entryOf(data, list, token * list.stride);
    return isAdmitted(index, list.range, faults) ? index : -1;
}

#define ELEMENT(p, i) readLanes(p + (i), 1, 1)
#define MEAN_SQUARE(result, scale)                                                                                     \
    result = 0;                                                                                                        \
    for (long i = member; weight != 0 && i < size; i += p.team)                                                        \
        result = fma(ELEMENT(x, i) * scale, ELEMENT(x, i) * scale, result);                                            \
    SHARE(float, SUM, result, scratch, p.team)                                                                         \
    result /= part.size
#define NORMALISED(i) (weight != 0 ? ELEMENT(x, i) * scale * factor * (p.weightOffset + ELEMENT(weight, i)) : ELEMENT(x, i))

KERNEL cache(global T *qOut, global const T *q, global const T *k, global const T *v, global T *kCache,
             global T *vCache, global const void *positions, global const void *slots, global const float *sines,
             global const float *cosines, global const T *qWeight, global const T *kWeight, RopeCaching p,
             global long *faults) {
    local float scratch[GROUP];
    const long heads = p.q.heads + p.k.heads + p.v.heads, number = quotient(ITEM, p.team), member = ITEM - number * p.team;
    const long token = min(quotient(number, heads), p.tokens - 1), inToken = number - quotient(number, heads) * heads;
    const bool isQuery = inToken < p.q.heads, isKey = !isQuery && inToken < p.q.heads + p.k.heads;
    const Part part = isQuery ? p.q : (isKey ? p.k : p.v);
    const long head = inToken - (isQuery ? 0 : p.q.heads + (isKey ? 0 : p.k.heads));
    const long position = indexAt(positions, p.positions, token, faults), slot = indexAt(slots, p.slots, token, faults);
    // A team with nothing to write still meets the others at barriers.
    const long size = number < p.tokens * heads && position >= 0 && (isQuery || slot >= 0) ? part.size : 0;
    const long page = isQuery ? 0 : quotient(max(slot, 0L), p.pageSize), row = isQuery ? token : slot - page * p.pageSize;
    global const T *const x = (isQuery ? q : (isKey ? k : v)) + token * part.xToken + head * part.xHead;
    global T *const y = (isQuery ? qOut : (isKey ? kCache : vCache)) + page * part.yPage + head * part.yHead + row * part.yRow;
    global const T *const weight = !NORMS ? 0 : (isQuery ? qWeight : (isKey ? kWeight : 0));

    float scale = 1, factor = 1;
#if NORMS
    // The second measure is at a scale that keeps the squares within F32.
    float meanSquare;
    MEAN_SQUARE(meanSquare, 1);
    scale = meanSquare + p.epsilon > 0x1p126f ? 0x1p-80f : (meanSquare + p.epsilon < 0x1p-100f ? 0x1p96f : 1);
    MEAN_SQUARE(meanSquare, scale);
    factor = 1 / sqrt(fma(p.epsilon * scale, scale, meanSquare));
#endif
    for (long pair = member; size > 0 && pair < part.pairs; pair += p.team) {
        const long first = p.adjacent ? 2 * pair : pair, second = first + (p.adjacent ? 1 : part.pairs);
        const float sine = sines[position * p.sinPitch + pair], cosine = cosines[position * p.cosPitch + pair];
        const float a = NORMALISED(first), b = NORMALISED(second);
        writeLanes(y + first, 1, 1, fma(a, cosine, -b * sine));
        writeLanes(y + second, 1, 1, fma(a, sine, b * cosine));
    }
    for (long i = 2 * part.pairs + member; i < size; i += p.team) {
        if (weight != 0)
            writeLanes(y + i, 1, 1, NORMALISED(i));
        else
            y[i] = x[i];
    }
}
