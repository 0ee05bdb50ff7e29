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
#elif defined(COMBINE)
// `order` is the stable sort of the indices. The first update of each target applies them all, so there are no atomics.
KERNEL scatter(global T *y, global const T *updates, global const long *indices, Table loop, long elements, long span,
               long pitch, long targets, global const long *order, long size, long updatePitch) {
    FOR_EACH_ELEMENT({
        const long index = indices[order[i]];
        if (index == targets || (i > 0 && indices[order[i - 1]] == index)) continue;
        T value = y[indexed + index * pitch];
        for (long j = i; j < size && indices[order[j]] == index; ++j)
            value COMBINE updates[listed + order[j] * updatePitch];
        y[indexed + index * pitch] = value;
    })
}
#else
KERNEL scatter(global T *y, global const T *updates, global const long *indices, Table loop, long elements, long span,
               long pitch, long targets) {
    FOR_EACH_ELEMENT(if (indices[i] != targets) y[indexed + indices[i] * pitch] = updates[listed];)
}
#endif
