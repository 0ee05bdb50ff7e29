// GATHER and SCATTER of T. The loop's tensors are the slices in their order, the indexed one, and the indices. `pitch`
// is the stride that an index multiplies.

// Runs the statement for the work-item's `span` elements, with their offsets in `listed`, `indexed` and `i`.
#define FOR_EACH_ELEMENT(...)                                                                                          \
    const long end = min(elements, (ITEM + 1) * span);                                                                 \
    for (long at = ITEM * span; at < end;) {                                                                           \
        long offsets[3];                                                                                               \
        locate(offsets, 3, loop, at);                                                                                  \
        const long count = span == 1 ? 1 : min(end - at, loop[1] - at % loop[1]);                                      \
        for (long n = 0; n < count; ++n) {                                                                             \
            const long listed = offsets[0] + n * loop[2], indexed = offsets[1] + n * loop[3],                          \
                       i = offsets[2] + n * loop[4];                                                                   \
            __VA_ARGS__                                                                                                \
        }                                                                                                              \
        at += count;                                                                                                   \
    }

#if defined(GATHERS)
// Where x stands for all memory, it is no allocation, and only its address can be passed.
#if GATHERS_ANYWHERE
typedef ulong Source;
#define READ(offset) (*(global const T *)(x + sizeof(T) * (offset)))
#else
typedef global const T *Source;
#define READ(offset) x[offset]
#endif

KERNEL gather(global T *y, Source x, global const long *indices, Table loop, long elements, long span, long pitch,
              Range range, global long *faults) {
    FOR_EACH_ELEMENT({
        const long index = indices[i];
        y[listed] = isAdmitted(index, range, faults) ? READ(indexed + (index - range.least) * pitch) : 0;
    })
}
#elif defined(ORDERED)
// `order` is the stable sort of the indices. The first update of each target applies them all, so there are no atomics.
// Floats must be combined one by one. Integers may be summed first in pieces of PIECE updates, if that is not 0.
#define INDEX(j) indices[order[j]]
#define UPDATE(j) updates[listed + order[j] * updatePitch]
// No load of these loops depends on an earlier turn, so several are under way at once.
#define OVERLAPPED _Pragma("unroll 8")

#if defined(SUMS_PIECES)
KERNEL sumPieces(global T *pieces, global const T *updates, Table loop, long elements, long span,
                 global const long *order, long updatePitch) {
    FOR_EACH_ELEMENT({
        T sum = 0;
        OVERLAPPED for (long j = i * PIECE; j < (i + 1) * PIECE; ++j) sum += UPDATE(j);
        pieces[at + n] = sum;
    })
}
#else
// The end of the run of equal indices that starts there, by an exponential search.
INLINE long endOfRun(global const long *indices, global const long *order, long size, long first) {
    long last = first, step = 1;
    for (; last + step < size && INDEX(last + step) == INDEX(first); step *= 2) last += step;
    while (step /= 2) last += last + step < size && INDEX(last + step) == INDEX(first) ? step : 0;
    return last + 1;
}

// An update of ASSIGN hides the earlier ones.
KERNEL scatter(global T *y, global const T *updates, global const long *indices, Table loop, long elements, long span,
               long pitch, long targets, global const long *order, long size, long updatePitch, global const T *pieces,
               long slice){FOR_EACH_ELEMENT({
    const long index = INDEX(i);
    if (index == targets || (i > 0 && INDEX(i - 1) == index)) continue;
    const long stop = endOfRun(indices, order, size, i);
    T value = y[indexed + index * pitch];
    long j = ASSIGNS ? stop - 1 : i;
    if (PIECE > 0 && stop - i >= 2 * PIECE) {
        OVERLAPPED for (const long first = (i + PIECE - 1) & -PIECE; j < first; ++j) value += UPDATE(j);
        global const T *piece = pieces + (j / max(PIECE, 1) - i) * slice + at + n;
        OVERLAPPED for (; j + PIECE <= stop; j += PIECE, piece += slice) value += *piece;
    }
    OVERLAPPED for (; j < stop; ++j) value COMBINE UPDATE(j);
    y[indexed + index * pitch] = value;
})}
#endif
#else
KERNEL scatter(global T *y, global const T *updates, global const long *indices, Table loop, long elements, long span,
               long pitch, long targets) {
    FOR_EACH_ELEMENT(if (indices[i] != targets) y[indexed + indices[i] * pitch] = updates[listed];)
}
#endif
