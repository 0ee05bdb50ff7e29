// Running totals of T. Each work-item of a row's team takes one piece of it: first for its total, then for its results.

typedef struct {
    T value, error;
} Total;

// `combine` is an infiniopCombine_t.
enum { kSum = 0, kProduct = 2, kLogSumExp = 3 };

#ifdef SOFT_SUM
INLINE Total joined(int combine, Total total, T term) {
    total.value = add64(total.value, term);
    return total;
}
#else
INLINE Total joined(int combine, Total total, T term) {
    if (combine == kProduct) {
        total.value *= term;
        return total;
    }
    if (combine == kLogSumExp) {
        // The greater, and what the lesser adds to it.
        if (term > total.value || term != term) {
            const T earlier = CORRECTED(total.value, total.error);
            total.value = term;
            total.error = 0;
            term = earlier;
        }
        term = isinf(total.value) && term == term ? 0 : log1p(exp(term - total.value - total.error));
        if (term == 0) return total;
    }
    ADD_EXACTLY(T, total.value, total.error, term)
    SETTLE(T, total.value, total.error)
    return total;
}
#endif

KERNEL scan(global T *y, global const T *x, Table loop, long rows, long length, long yStride, long xStride, long team,
            int combine) {
    const long row = quotient(ITEM, team), member = ITEM - row * team, piece = quotient(length + team - 1, team);
    const long start = member * piece, end = row < rows ? min(length, start + piece) : 0;
    long offsets[2];
    locate(offsets, 2, loop, row);
    const Total identity = {(T)(combine == kLogSumExp ? -INFINITY : combine == kProduct), 0};
    Total total = identity;
#if GROUP > 1
    local Total totals[GROUP];
    for (long i = start; i < end && member + 1 < team; ++i) total = joined(combine, total, x[offsets[1] + i * xStride]);
    totals[LOCAL_ITEM] = total;
    SYNC();
    total = identity;
    for (int i = LOCAL_ITEM - (int)member; i < LOCAL_ITEM; ++i) {
        const Total earlier = totals[i];
        total = joined(combine, total, combine == kSum ? earlier.value : CORRECTED(earlier.value, earlier.error));
        if (combine == kSum) total.error += earlier.error;
    }
#endif
    for (long i = start; i < end; ++i) {
        total = joined(combine, total, x[offsets[1] + i * xStride]);
        y[offsets[0] + i * yStride] = CORRECTED(total.value, total.error);
    }
}
